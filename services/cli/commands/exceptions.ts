import type { Command } from 'commander';
import { UsageError } from '../../../libs/model/errors.ts';
import { dismiss, type Exception, findException, listExceptions } from '../../../libs/operations/exceptions.ts';
import { numberBetween, withConnections } from '../options.ts';
import { print, printJson, printTable } from '../output.ts';

const CELL_CHARACTERS = 60;
const MAP_OPTION = ['--map <name>', 'only this queue map'] as const;
const TABLE_OPTION = ['--table <name>', 'only this subscription, as `status` names it'] as const;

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
  exceptions
    .command('list')
    .description('list exceptions, newest first')
    .option(...MAP_OPTION)
    .option(...TABLE_OPTION)
    .option('--open', 'only those that need someone')
    .option('--limit <count>', 'how many', numberBetween(1, 100_000), 50)
    .option('--json', 'print JSON, with whole rows')
    .action(async ({ map, table, open, limit, json }, command) => {
      const found = await withConnections(command, (connections) =>
        listExceptions(connections, { map, subscription: table, openOnly: open }, limit),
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

  exceptions
    .command('dismiss [id]')
    .description('close open exceptions that you have dealt with; no row is changed')
    .option('--all', 'every open one that the other options select')
    .option(...MAP_OPTION)
    .option(...TABLE_OPTION)
    .action((id: string | undefined, { all, map, table }, command) =>
      withConnections(command, async (connections) => {
        if ((id === undefined) === !all) throw new UsageError('Give either an id or --all.');
        const selection =
          id === undefined
            ? { map, subscription: table }
            : { id, map: (await findException(connections, id, map)).map };
        print(`Dismissed: ${await dismiss(connections, selection)}.`);
      }),
    );
}
