import { TRUNCATE } from '../model/change.ts';
import { spreads } from '../model/reshaping.ts';
import { formatTableName } from '../model/table.ts';
import type { Trail } from './trail.ts';
import { statementFor, type Work } from './work.ts';

/**
 * Cuts work where order matters across tables, so that each run can be folded: before a look-up into a table that has
 * just been written, around statements of the user's, and where the changes start to come by another way.
 */
export function runsOf(all: Work[], trail: Trail | undefined): Work[][] {
  const isUniform = ({ kind, record }: Work) =>
    kind !== 'late' && !trail?.differs(all[0]!.record.transaction, record.transaction);
  if (all.every(isUniform)) return [all];
  const runs: Work[][] = [];
  const written = new Set<string>();
  const spread = new Set<string>();
  const names = new Map<object, string>();
  const nameOf = (table: Parameters<typeof formatTableName>[0]) =>
    names.get(table) ?? names.set(table, formatTableName(table)).get(table)!;
  let last: Work | undefined;
  for (const work of all) {
    const table = work.kind === 'unwritable' ? '' : nameOf(work.target.table);
    const isSpread = work.kind === 'late' && spreads(work.target.subscription.reshaping);
    const startsRun =
      !last ||
      standsAlone(work) ||
      standsAlone(last) ||
      trail?.differs(last.record.transaction, work.record.transaction) ||
      (!isSpread && spread.has(table)) ||
      (work.kind === 'late' &&
        [...work.route.mapper!.mapping.lookUps.values()].some((one) => written.has(nameOf(one))));
    if (startsRun) {
      runs.push([]);
      written.clear();
      spread.clear();
    }
    runs.at(-1)!.push(work);
    written.add(table);
    if (isSpread) spread.add(table);
    last = work;
  }
  return runs;
}

function standsAlone(work: Work): boolean {
  if (work.kind !== 'late') return false;
  const { record, route, target } = work;
  return (
    record.operation === TRUNCATE ||
    target.subscription.reshaping.type === 'procedure' ||
    statementFor(record, route) !== undefined
  );
}
