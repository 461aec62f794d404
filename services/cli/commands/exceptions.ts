import { type Command, Option } from 'commander';
import type { Connections } from '../../../libs/control/connections.ts';
import { EXCEPTION_STATUSES, REASONS } from '../../../libs/control/exceptions.ts';
import { succeeded } from '../../../libs/jobs/verdict.ts';
import { UsageError } from '../../../libs/model/errors.ts';
import {
  dismiss,
  type Exception,
  findException,
  listExceptions,
  OPERATIONS,
  type Selection,
  selectTable,
  startRetry,
} from '../../../libs/operations/exceptions.ts';
import { seeJobThrough } from '../../../libs/operations/jobs.ts';
import { printJob, watched } from '../job-output.ts';
import { numberBetween, withConnections } from '../options.ts';
import { print, printJson, printTable } from '../output.ts';

const CELL_CHARACTERS = 60;
const MAP_OPTION = ['--map <name>', 'only this queue map'] as const;

function withFilters(command: Command): Command {
  return command
    .option(...MAP_OPTION)
    .option('--table <name>', 'only this subscription: its source table, or MAP/TABLE')
    .addOption(new Option('--reason <reason>', 'only those with this reason').choices(REASONS))
    .addOption(new Option('--operation <operation>', 'only those of this operation').choices(OPERATIONS))
    .option('--since <time>', 'only those recorded at or after this time, such as 2027-05-06T22:00Z')
    .option('--until <time>', 'only those recorded before this time');
}

async function selectionOf(connections: Connections, command: Command): Promise<Selection> {
  const { map, table, reason, operation, since, until, status, open } = command.opts();
  const place = table === undefined ? { map } : await selectTable(connections, table, map);
  return { ...place, reason, operation, since, until, status, openOnly: open };
}

/** A command that settles one exception, or all that its filters select. */
function addSettling(
  parent: Command,
  verb: string,
  description: string,
  settle: (connections: Connections, selection: Selection) => Promise<void>,
): void {
  withFilters(parent.command(`${verb} [id]`))
    .description(description)
    .option('--all', 'every open one that the other options select')
    .action((id: string | undefined, { all, map }, command) =>
      withConnections(command, async (connections) => {
        if ((id === undefined) === !all) throw new UsageError('Give either an id or --all.');
        if (id === undefined) return settle(connections, await selectionOf(connections, command));
        const found = await findException(connections, id, map);
        if (found.status === 'blocking')
          throw new UsageError(`Exception ${id} stops its queue.`, '`qrelay status` shows the ways past it.');
        return settle(connections, { ids: [id], map: found.map });
      }),
    );
}

async function retry(connections: Connections, selection: Selection): Promise<void> {
  const jobs = await startRetry(connections, selection);
  if (jobs.length === 0) print('None of those is open.');
  await watched(async (watching) => {
    for (const job of jobs) {
      const last = await seeJobThrough(connections, job, watching);
      await printJob(connections, last);
      if (!succeeded(last)) process.exitCode = 1;
    }
  });
}

function printException({
  id,
  map,
  subscription,
  operation,
  reason,
  status,
  text,
  position,
  commitTime,
  before,
  after,
  found,
}: Exception) {
  print(`Exception ${id} in ${map}: ${[operation, subscription, reason].filter(Boolean).join(' ')} (${status})`);
  print(`${text}\nTransaction ${position}${commitTime ? `, committed ${commitTime}` : ''}`);
  const rows = [before, after, found];
  const columns = [...new Set(rows.flatMap((row) => Object.keys(row ?? {})))];
  const cell = (value: string | null | undefined) => {
    if (value === undefined || value === null) return value === null ? 'NULL' : undefined;
    return JSON.stringify(value.length > CELL_CHARACTERS ? `${value.slice(0, CELL_CHARACTERS)}…` : value);
  };
  if (columns.length === 0) return;
  print('');
  printTable(
    ['COLUMN', 'BEFORE', 'AFTER', 'FOUND AT TARGET'],
    columns.map((column) => [column, ...rows.map((row) => cell(row?.[column]))]),
  );
}

export function addExceptionCommands(program: Command): void {
  const exceptions = program.command('exceptions').description('the changes that met a conflict or an error');
  withFilters(exceptions.command('list'))
    .description('list exceptions, newest first')
    .addOption(new Option('--status <status>', 'only those with this status').choices(EXCEPTION_STATUSES))
    .option('--open', 'only those that need someone')
    .option('--limit <count>', 'how many', numberBetween(1, 100_000), 50)
    .option('--json', 'print JSON, with whole rows')
    .action(async ({ limit, json }, command) => {
      const found = await withConnections(command, async (connections) =>
        listExceptions(connections, await selectionOf(connections, command), limit),
      );
      if (json) return printJson(found);
      if (found.length === 0) return print('No exceptions.');
      printTable(
        ['ID', 'TIME (UTC)', 'QUEUE MAP', 'SUBSCRIPTION', 'OPERATION', 'REASON', 'STATUS'],
        found.map((one) => [
          one.id,
          one.time.slice(0, 19),
          one.map,
          one.subscription,
          one.operation,
          one.reason,
          one.status,
        ]),
      );
      if (found.length === limit) print('There may be more: raise --limit.');
    });

  exceptions
    .command('show <id>')
    .description("show one, with the source's old and new row beside the target's")
    .option(...MAP_OPTION)
    .option('--json', 'print JSON, with whole values')
    .action(async (id: string, { map, json }, command) => {
      const exception = await withConnections(command, (connections) => findException(connections, id, map));
      if (json) printJson(exception);
      else printException(exception);
    });

  addSettling(exceptions, 'retry', 'make the rows that open exceptions name what the source has now', retry);
  addSettling(
    exceptions,
    'dismiss',
    'close open exceptions that you have dealt with; no row is changed',
    async (connections, selection) => print(`Dismissed: ${await dismiss(connections, selection)}.`),
  );
}
