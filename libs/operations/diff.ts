import type { Connections } from '../control/connections.ts';
import { type Named, openTarget } from '../control/lookup.ts';
import { type Difference, type DifferenceFilter, readDifferences } from '../diff/differences.ts';
import type { DiffOptions, Job } from '../jobs/job.ts';
import { createJob } from '../jobs/store.ts';
import { totalsOf } from '../jobs/verdict.ts';
import { UsageError } from '../model/errors.ts';
import { openJob, seeJobThrough, type Watching } from './jobs.ts';
import { isSerial, type Paged } from './parse.ts';

export async function startDiff(
  connections: Connections,
  { map, subscription }: Named,
  { repair, log, where, targetWhere }: DiffOptions = {},
): Promise<Job> {
  if (targetWhere !== undefined && where === undefined)
    throw new UsageError('A condition for the target needs one for the source.', 'Add --where.');
  for (const condition of [where, targetWhere]) if (condition !== undefined) requireCondition(condition);
  const { control } = await openTarget(connections, map);
  return createJob(control, map, 'diff', { subscription: subscription?.name, repair, log, where, targetWhere });
}

/** It goes between brackets in a read-only query, and must not be able to leave them. */
function requireCondition(condition: string): void {
  const bare = condition.replace(/'[^'\\]*'|"[^"\\]*"/g, ' ');
  let depth = 0;
  for (const character of bare) if (depth >= 0) depth += character === '(' ? 1 : character === ')' ? -1 : 0;
  if (condition.trim() === '' || depth !== 0 || /[;\0]/.test(condition) || /['"\\$#`]|--|\/\*/.test(bare)) {
    throw new UsageError(
      'That is not one SQL condition.',
      'Close every quote and bracket, and leave out semicolons, comments, backslashes, backticks and dollar signs.',
    );
  }
}

/** Returns the job once it has ended. */
export async function diff(connections: Connections, named: Named, options: DiffOptions = {}, watching?: Watching) {
  return seeJobThrough(connections, await startDiff(connections, named, options), watching);
}

export function describeDiff(job: Job): string {
  const { map, state, result, error } = job;
  if (state !== 'done') return `The diff of ${map} ${state === 'failed' ? `has failed: ${error}` : `is ${state}.`}`;
  const { tables, notes } = result!;
  const rows = (count: number) => `${count.toLocaleString('en')} ${count === 1 ? 'row' : 'rows'}`;
  const { differing, repaired, passedOver, rows: compared } = totalsOf(job);
  const verdict = () => {
    if (tables.length === 0) return 'nothing was compared';
    const mended = repaired > 0 ? `; repaired: ${repaired.toLocaleString('en')}` : '';
    if (differing > 0) return `${rows(differing)} differed among ${rows(compared)} compared${mended}`;
    return passedOver > 0
      ? `no difference in the ${rows(compared)} that could be compared`
      : `the same, in ${rows(compared)}`;
  };
  const problems = tables.flatMap(({ name, problem }) => (problem ? [`${name} was not compared: ${problem}`] : []));
  return [`${map}: ${verdict()}.`, ...problems, ...notes].join('\n');
}

export async function listDifferences(
  connections: Connections,
  id: string,
  { cursor, limit, ...filter }: Omit<DifferenceFilter, 'above'> & { cursor?: string; limit: number },
): Promise<Paged<Difference>> {
  if (cursor && !isSerial(cursor)) throw new UsageError('That is not a cursor of this list.');
  const { control } = await openJob(connections, id);
  const found = await readDifferences(control, id, { ...filter, above: cursor }, limit + 1);
  return { items: found.slice(0, limit), next: found.length > limit ? found[limit - 1]!.id : null };
}
