import type { Command } from 'commander';
import type { TransactionPreview } from '../../../libs/changes/describe.ts';
import { findQueueMap } from '../../../libs/config/config.ts';
import { wayPastStop } from '../../../libs/control/advice.ts';
import { openTarget } from '../../../libs/control/lookup.ts';
import { parsePosition } from '../../../libs/model/position.ts';
import { peek } from '../../../libs/operations/peek.ts';
import { pause, resume, skip } from '../../../libs/operations/run-state.ts';
import { numberBetween, withConnections } from '../options.ts';
import { print, printJson } from '../output.ts';

function printTransaction({ position, commitTime, rows, changes }: TransactionPreview): void {
  print(`Transaction ${position}, committed ${commitTime}`);
  for (const { operation, table, before, after } of changes) {
    print(
      `  ${operation} ${table} ${[before, after]
        .filter(Boolean)
        .map((row) => JSON.stringify(row))
        .join(' -> ')}`,
    );
  }
  if (rows > changes.length) print(`  and at least ${rows - changes.length} more`);
}

export function addQueueCommands(program: Command): void {
  const queue = program
    .command('queue')
    .description('look into a queue, pause it, or get past a transaction that stops it');
  queue
    .command('peek <map>')
    .description('show the next transactions, without taking them')
    .option('--limit <count>', 'how many', numberBetween(1, 100), 5)
    .option('--json', 'print JSON')
    .action((name: string, { limit, json }, command) =>
      withConnections(command, async (connections) => {
        const map = findQueueMap(connections.config, name);
        const transactions = await peek(connections, map, limit);
        if (json) return printJson(transactions);
        const { stop } = (await openTarget(connections, map)).stored;
        if (transactions.length === 0 && stop?.position === undefined) print('No changes are waiting.');
        transactions.forEach(printTransaction);
        if (stop) print(`${map.name} is stopped. ${stop.reason} ${wayPastStop(connections.config, map.name, stop)}`);
      }),
    );

  const switches = [
    ['pause', pause, 'stop applying one queue at once; the others go on'],
    ['resume', resume, 'end a pause, but no other stop'],
  ] as const;
  for (const [verb, change, description] of switches) {
    queue
      .command(`${verb} <map>`)
      .description(description)
      .action((name: string, _options, command) =>
        withConnections(command, async (connections) =>
          print(await change(connections, findQueueMap(connections.config, name))),
        ),
      );
  }

  queue
    .command('skip <map>')
    .description('move the transaction that stops a queue, whole, into the exceptions table, and go on')
    .requiredOption('--position <position>', 'the position that `status` or `queue peek` shows')
    .action((name: string, { position }, command) =>
      withConnections(command, async (connections) =>
        print(await skip(connections, findQueueMap(connections.config, name), parsePosition(position))),
      ),
    );
}
