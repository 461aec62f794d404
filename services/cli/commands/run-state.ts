import type { Command } from 'commander';
import { findNamed } from '../../../libs/operations/lookup.ts';
import { setPublicationRunning } from '../../../libs/operations/publications.ts';
import { start, stop } from '../../../libs/operations/run-state.ts';
import { withConnections } from '../options.ts';
import { print } from '../output.ts';

export function addRunStateCommands(program: Command): void {
  const commands = [
    ['start', start, 'go on with a queue map, publication or subscription from where it stopped'],
    ['stop', stop, 'stop a queue map, publication or subscription, across restarts; its changes are kept'],
  ] as const;
  for (const [verb, change, description] of commands) {
    program
      .command(verb)
      .description(description)
      .argument('<name>', "a queue map, a publication, a subscription's source table, or MAP/TABLE")
      .action((name: string, _options, command) =>
        withConnections(command, async (connections) => {
          const publication = connections.config.publications.find((candidate) => candidate.name === name);
          if (publication) print(await setPublicationRunning(connections, publication, verb === 'start'));
          else print(await change(connections, await findNamed(connections, name)));
        }),
      );
  }
}
