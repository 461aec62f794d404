import type { Command } from 'commander';
import prettyBytes from 'pretty-bytes';
import { loopingMaps } from '../../../libs/config/config.ts';
import { readStatus, type Status } from '../../../libs/operations/status.ts';
import { waitForReplication } from '../../../libs/operations/wait.ts';
import { showLoadProgress } from '../load-progress.ts';
import { numberBetween, withConnections } from '../options.ts';
import { print, printJson, printTable } from '../output.ts';

const running = (isRunning: boolean | null) => (isRunning === null ? null : isRunning ? 'running' : 'down');

function printSection(head: string[], rows: Parameters<typeof printTable>[1]): void {
  if (rows.length === 0) return;
  printTable(head, rows);
  print('');
}

function printStatus({ shapes, sources, queueMaps, publications, problems }: Status): void {
  const whereLooping = <Cell>(cell: Cell) => (loopingMaps(queueMaps).length > 0 ? [cell] : []);
  printSection(
    ['TOPOLOGY', 'DATABASES'],
    shapes.map(({ kind, name, summary }) => [name ? `${kind} ${name}` : kind, summary]),
  );
  printSection(
    ['SOURCE', 'CAPTURE', 'RETAINED LOG', 'HELD BY'],
    sources.map(({ name, captureRunning, retainedBytes, heldBy }) => [
      name,
      running(captureRunning),
      retainedBytes === null ? null : prettyBytes(retainedBytes),
      heldBy,
    ]),
  );
  printSection(
    [
      'QUEUE MAP',
      'SOURCE',
      'TARGET',
      'STATE',
      'APPLY',
      'LAG',
      'DEPTH',
      'OPEN EXCEPTIONS',
      ...whereLooping('TO COMPARE'),
    ],
    queueMaps.map((map) => [
      map.name,
      map.source,
      map.target,
      map.endsAt ? `${map.state}, ends at ${map.endsAt}` : map.state,
      running(map.applyRunning),
      map.lagSeconds === null ? null : `${map.lagSeconds} s`,
      map.depth,
      map.openExceptions,
      ...whereLooping(map.unsettledConflicts),
    ]),
  );
  printSection(
    ['SUBSCRIPTION', 'QUEUE MAP', 'TARGET', 'STATE'],
    queueMaps.flatMap((map) => map.subscriptions.map(({ name, target, state }) => [name, map.name, target, state])),
  );
  printSection(
    ['PUBLICATION', 'STATE', 'DESTINATION', 'DEPTH'],
    publications.map(({ name, state, destination, depth }) => [name, state, destination, depth]),
  );
  print(problems.length === 0 ? 'Healthy.' : `Not healthy:\n${problems.map((problem) => `  - ${problem}`).join('\n')}`);
}

export function addStatusCommands(program: Command): void {
  program
    .command('status')
    .description('show the topology, states, lag, queue depth and retained log; exits 1 unless all is healthy')
    .option('--json', 'print JSON')
    .action(async ({ json }, command) => {
      const status = await withConnections(command, readStatus);
      if (json) printJson(status);
      else printStatus(status);
      if (!status.healthy) process.exitCode = 1;
    });

  program
    .command('wait')
    .description('wait until loads are done and everything committed so far is applied; exits 1 if it cannot be')
    .option('--timeout <seconds>', 'give up after this long', numberBetween(0, 2_000_000, false), 300)
    .action(({ timeout }, command) =>
      withConnections(command, async (connections) => {
        const done = new AbortController();
        const progress = showLoadProgress(connections.config, done.signal);
        await waitForReplication(connections, timeout).finally(() => done.abort());
        await progress;
        print('Up to date.');
      }),
    );
}
