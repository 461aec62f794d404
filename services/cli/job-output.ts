import { SingleBar } from 'cli-progress';
import { command } from '../../libs/control/advice.ts';
import type { Connections } from '../../libs/control/connections.ts';
import type { Difference } from '../../libs/diff/differences.ts';
import type { Job } from '../../libs/jobs/job.ts';
import { describeDiff, listDifferences } from '../../libs/operations/diff.ts';
import type { Watching } from '../../libs/operations/jobs.ts';
import { print, printTable } from './output.ts';

export const SHOWN_DIFFERENCES = 20;
const CELL_CHARACTERS = 80;

/** Shows a job's progress on a terminal. An interrupt aborts the signal, and a second one ends the process. */
export async function watched<T>(body: (watching: Watching) => Promise<T>): Promise<T> {
  const interrupt = new AbortController();
  const abort = () => interrupt.abort();
  const bar = new SingleBar({ format: '{kind} {bar} {value} of {total} chunks, {rows} rows', clearOnComplete: true });
  const onProgress = ({ kind, progress: { chunks, doneChunks, rows } }: Job) => {
    if (!process.stderr.isTTY || chunks === 0) return;
    if (!bar.isActive) bar.start(chunks, doneChunks, { kind, rows });
    bar.setTotal(chunks);
    bar.update(doneChunks, { kind, rows });
  };
  process.once('SIGINT', abort);
  return body({ signal: interrupt.signal, onProgress }).finally(() => {
    process.off('SIGINT', abort);
    bar.stop();
  });
}

export async function withDifferences(connections: Connections, job: Job, limit: number) {
  const { items, next } = await listDifferences(connections, job.id, { limit });
  return { ...job, differences: items, moreDifferences: next !== null };
}

export async function printJob(connections: Connections, job: Job, limit = SHOWN_DIFFERENCES): Promise<void> {
  const { id, kind, map, state, result, error, progress } = job;
  if (state !== 'done') {
    const done = `${progress.doneChunks} of ${progress.chunks} chunks done`;
    return print(`The ${kind} of ${map}, job ${id}: ${state}, with ${done}.${error ? `\n${error}` : ''}`);
  }
  if (kind !== 'diff') {
    const outcome =
      kind === 'load' ? `Loaded: ${progress.rows} rows.` : `Retried: ${result!.retried}. Left open: ${result!.left}.`;
    return print([outcome, ...result!.notes].join('\n'));
  }
  if (result!.tables.length === 0) return print(describeDiff(job));
  printTable(
    ['SUBSCRIPTION', 'ROWS', 'MISSING', 'EXTRA', 'CHANGED', 'REPAIRED'],
    result!.tables.map(({ name, rows, missing, extra, changed, repaired }) => [
      name,
      rows,
      missing,
      extra,
      changed,
      repaired,
    ]),
  );
  const { differences, moreDifferences } = await withDifferences(connections, job, limit);
  if (differences.length > 0) {
    print('');
    printTable(['SUBSCRIPTION', 'KIND', 'STATUS', 'KEY', 'SOURCE', 'TARGET'], differences.map(cellsOf));
  }
  for (const reason of new Set(differences.flatMap((one) => one.error ?? [])))
    print(`The target refused a repair: ${reason}`);
  if (moreDifferences)
    print(
      `For more: ${command(connections.config, 'job', 'show', id, '--limit', String(Math.min(limit * 50, 100_000)))}`,
    );
  print(`\n${describeDiff(job)}`);
}

function cellsOf({ subscription, kind, status, copies, key, source, target }: Difference) {
  const cell = (row: object | null) => {
    const text =
      row &&
      Object.entries(row)
        .map(([name, value]) => `${name}=${JSON.stringify(value)}`)
        .join(' ');
    return text && text.length > CELL_CHARACTERS ? `${text.slice(0, CELL_CHARACTERS)}…` : text;
  };
  const values = kind === 'changed' ? [cell(source), cell(target)] : [null, null];
  return [subscription, copies > 1 ? `${kind} ×${copies}` : kind, status, cell(key), ...values];
}
