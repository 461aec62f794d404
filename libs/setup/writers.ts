import { storedReshaping } from '../control/schema-rules.ts';
import { TARGETS } from '../control/targets.ts';
import { type Reshaping, sharesTable } from '../model/reshaping.ts';
import { formatTableName } from '../model/table.ts';
import { canShare } from '../reshape/shared-tables.ts';
import { isReloaded } from './options.ts';
import type { MapSurvey } from './survey.ts';
import type { TargetContext } from './target-checks.ts';

/** By database and table, the rules of the subscriptions that write to it. */
export type Writers = Map<string, Map<string, Reshaping>>;

/** A load empties its table, so as a rule a table has one writer, and cannot be read and written by one map. */
export async function checkWriters(
  { plan, source, writers, options, config }: TargetContext,
  { map, tables, target }: MapSurvey,
): Promise<void> {
  const { control, isSetUp } = target!;
  const identity = await control.session.identity();
  const writersOf = (table: string) =>
    writers.get(`${identity} ${table}`) ?? writers.set(`${identity} ${table}`, new Map()).get(`${identity} ${table}`)!;
  for (const row of isSetUp ? await control.select(TARGETS, {}) : []) {
    const beingPruned =
      options.prune &&
      (row.recvq === map.queue
        ? !tables.some(({ name }) => name === row.subname)
        : !config.queueMaps.some(({ queue }) => queue === row.recvq));
    if (!beingPruned)
      writersOf(formatTableName({ schema: row.target_owner!, name: row.target_name! })).set(
        `${row.subname} on ${row.recvq}`,
        storedReshaping(row),
      );
  }
  const sameDatabase = identity === (await source?.control.session.identity());
  const read = new Set(tables.map(({ sourceName }) => formatTableName(sourceName)));
  for (const { name, targetName, reshaping, stored } of tables) {
    const table = formatTableName(targetName);
    const self = `${name} on ${map.queue}`;
    const others = writersOf(table).set(self, reshaping);
    const rival = [...others].find(([other, rule]) => other !== self && !canShare(reshaping, rule));
    const refuse = (problem: string, remedy: string) => plan.refuse(map.name, { problem, remedy });
    if (sameDatabase && read.has(table))
      refuse(`${table} would be both a source and a target.`, 'Check the two URLs, or rename it with `target:`.');
    else if (rival)
      refuse(
        `${name} would write to ${table}, as ${rival[0]} does.`,
        'Give each subscription its own target table, or its own rows with `origin:`.',
      );
    else if (targetName.schema === control.storedSchema)
      refuse(`${table} is in the control schema.`, 'Rename it with `target:`.');
    else if (
      others.size > 1 &&
      !sharesTable(reshaping) &&
      reshaping.twoWay &&
      isReloaded(options, map.name, name) &&
      stored?.load === 'none'
    )
      refuse(
        `A refresh would replace the rows that other nodes have written to ${table}.`,
        'Use `qrelay diff --repair`.',
      );
  }
}
