// The console bundles this file, so that it and the commands judge a job alike. It must import nothing but types.
import type { JobResult, TableResult } from './job.ts';

interface Judged {
  kind: string;
  state: string;
  result: JobResult | null;
}

export const isOpen = ({ state }: Judged) => state === 'queued' || state === 'running';

export function totalsOf({ result }: Judged) {
  const total = (count: (table: TableResult) => number) =>
    (result?.tables ?? []).reduce((sum, table) => sum + count(table), 0);
  return {
    rows: total(({ rows }) => rows),
    differing: total(({ missing, extra, changed }) => missing + extra + changed),
    repaired: total(({ repaired }) => repaired),
    passedOver: total(({ problem }) => (problem ? 1 : 0)),
  };
}

/** What a job that is done has come to. Any other has only its state. */
export function verdictOf(job: Judged): string {
  const { kind, state, result } = job;
  if (state !== 'done' || !result) return state;
  // A load's notes name the tables that it had to stop.
  if (kind !== 'diff') return (kind === 'load' ? result.notes.length : result.left) ? 'incomplete' : 'done';
  if (result.tables.length === 0) return 'not-compared';
  const { differing, repaired, passedOver } = totalsOf(job);
  if (differing > repaired) return 'different';
  return passedOver > 0 ? 'incomplete' : repaired > 0 ? 'repaired' : 'same';
}

export const succeeded = (job: Judged) => ['done', 'same', 'repaired'].includes(verdictOf(job));
