import type { Command } from 'commander';
import { findNamed } from '../../../libs/operations/lookup.ts';
import { start, stop } from '../../../libs/operations/run-state.ts';
import { withConnections } from '../options.ts';
import { print } from '../output.ts';

export function addRunStateCommands(program: Command): void {
  const commands = [
    ['start', start, 'go on with a queue map or subscription from where it stopped'],
    ['stop', stop, 'stop a queue map or subscription, across restarts; its changes are kept'],
  ] as const;
  for (const [verb, change, description] of commands) {
    program
      .command(verb)
      .description(description)
      .argument('<name>', "a queue map, a subscription's source table, or MAP/TABLE")
      .action((name: string, _options, command) =>
        withConnections(command, async (connections) =>
          print(await change(connections, await findNamed(connections, name))),
        ),
      );
  }
}
