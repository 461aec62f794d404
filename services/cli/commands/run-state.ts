import { type Command, Option } from 'commander';
import type { Connections } from '../../../libs/control/connections.ts';
import { findNamed } from '../../../libs/control/lookup.ts';
import { UsageError } from '../../../libs/model/errors.ts';
import { parsePosition } from '../../../libs/model/position.ts';
import { parseTime } from '../../../libs/operations/parse.ts';
import { setPublicationRunning } from '../../../libs/operations/publications.ts';
import { start, stop } from '../../../libs/operations/run-state.ts';
import { scheduleEnd, startFrom } from '../../../libs/operations/stop-points.ts';
import { withConnections } from '../options.ts';
import { confirm, print } from '../output.ts';

const NAME = ['<name>', "a queue map, a publication, a subscription's source table, or MAP/TABLE"] as const;

interface StopOptions {
  drain?: boolean;
  at?: string;
  atPosition?: string;
  cancel?: boolean;
}

const publicationNamed = ({ config }: Connections, name: string) =>
  config.publications.find((one) => one.name === name);

async function stopNamed(connections: Connections, name: string, { drain, at, atPosition, cancel }: StopOptions) {
  const end =
    at !== undefined
      ? { time: parseTime(at) }
      : atPosition !== undefined
        ? { position: parsePosition(atPosition) }
        : undefined;
  const publication = publicationNamed(connections, name);
  const named = publication ? undefined : await findNamed(connections, name);
  if ((end || cancel || drain) && (!named || named.subscription))
    throw new UsageError(`${name} is not a queue map, so it can only be stopped at once.`);
  if (!named) return setPublicationRunning(connections, publication!, false);
  return end || cancel ? scheduleEnd(connections, named.map, end) : stop(connections, named, { drain });
}

async function startNamed(
  connections: Connections,
  name: string,
  { from, yes, dryRun }: { from?: string; yes?: boolean; dryRun?: boolean },
) {
  const publication = publicationNamed(connections, name);
  if (from === undefined && dryRun) throw new UsageError('--dry-run goes with --from.');
  if (publication && from !== undefined) throw new UsageError('A publication can only go on from where it stopped.');
  if (publication) return setPublicationRunning(connections, publication, true);
  const named = await findNamed(connections, name);
  if (from === undefined) return start(connections, named);
  const position = parsePosition(from);
  const loss = `The changes of ${name} up to ${from} that are not applied yet will never be.`;
  if (dryRun) return `${loss}\nThis was a dry run: nothing was changed.`;
  if (!yes && !named.subscription) await confirm(`${loss} Go ahead?`);
  return startFrom(connections, named, position);
}

export function addRunStateCommands(program: Command): void {
  program
    .command('start')
    .description('go on with a queue map, publication or subscription from where it stopped')
    .argument(...NAME)
    .option('--from <position>', 'go on after this later position instead')
    .option('--dry-run', 'with --from: show what would be given up')
    .option('-y, --yes', 'with --from: do not ask first')
    .action((name: string, options, command) =>
      withConnections(command, async (connections) => print(await startNamed(connections, name, options))),
    );

  const ways = [
    new Option('--drain', 'first apply all that the source has committed so far, and wait for that'),
    new Option('--at <time>', 'later, having applied all that is committed up to this time, such as 2027-05-06T22:00Z'),
    new Option('--at-position <position>', 'later, having applied all up to this position'),
    new Option('--cancel', 'call off a stop that is still to come'),
  ];
  const stopCommand = program
    .command('stop')
    .description('stop a queue map, publication or subscription, across restarts; its changes are kept')
    .argument(...NAME)
    .action((name: string, options, command) =>
      withConnections(command, async (connections) => print(await stopNamed(connections, name, options))),
    );
  for (const way of ways)
    stopCommand.addOption(way.conflicts(ways.filter((other) => other !== way).map((other) => other.attributeName())));
}
