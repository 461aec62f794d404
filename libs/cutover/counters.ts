import { raw } from 'sql-template-tag';
import type { Counter, Place } from '../engines/cutover.ts';
import { formatTableName } from '../model/table.ts';
import { type Goal, Goals, type SequenceNames } from './goals.ts';
import { nextValue } from './next-value.ts';
import type { Sides } from './pairs.ts';
import type { CutoverPlan } from './plan.ts';

export async function planCounters(plan: CutoverPlan, sides: Sides): Promise<SequenceNames> {
  const goals = new Goals(sides);
  // Those that exist come first, so that a sequence which two tables share is not made a second time.
  for (const pair of sides.pairs) goals.addExisting(pair);
  for (const pair of sides.pairs) await goals.addMissing(pair);
  for (const [schema, into] of sides.schemas) {
    for (const counter of (await sides.source.cutover.sequences?.list(schema)) ?? []) {
      const name = formatTableName(counter.name);
      if (counter.isOwned || goals.names.has(name)) continue;
      if (!sides.target.cutover.sequences) plan.leftBehind.push(`sequence ${name}: the target has no sequences`);
      else if (counter.next === undefined) plan.leftBehind.push(`sequence ${name}: this user may not read it`);
      else await goals.addSequence(counter, { schema: into, name: sides.fold(counter.name.name) });
    }
  }
  for (const schema of goals.newSchemas)
    plan.changes.push({ summary: `Create the schema ${schema}`, sql: [sides.target.db.dialect.createSchema(schema)] });
  for (const goal of goals.all.values()) await planGoal(plan, sides, goal);
  return goals.names;
}

async function planGoal(plan: CutoverPlan, sides: Sides, { label, current, sources, places, create }: Goal) {
  const unread = [...sources, current].find((counter) => counter && counter.next === undefined);
  if (unread) {
    const problem = `The ${unread === current ? 'target' : 'source'}'s user may not read ${formatTableName(unread.name)}.`;
    plan.problems.push({
      problem,
      remedy: `Grant it SELECT on that sequence${unread === current ? ', and UPDATE' : ''}.`,
    });
  }
  const model = create ? sources[0]! : current!;
  const { step, limit } = model;
  const isUnused = create && current?.next === 1n;
  const standing = [...sources, isUnused ? undefined : current].flatMap((counter) =>
    counter?.next !== undefined && counter.step * step > 0n ? [counter.next] : [],
  );
  const rows: bigint[] = [];
  for (const place of places) rows.push(...(await furthestRow(sides, place, model)));
  const next = nextValue(model, standing, rows);
  if (step > 0n ? next > limit : next < limit) {
    if (!model.cycles)
      plan.problems.push({ problem: `No values are left for ${label}.`, remedy: 'Widen it or its column.' });
  } else if (create) {
    const sql = await create({ next, step, like: sides.alike ? model : undefined });
    if (sql) plan.changes.push({ summary: `Create ${label}, going on from ${next}`, sql });
    else
      plan.problems.push({
        problem: `The target cannot have ${label}.`,
        remedy: 'Give that column a default of your own.',
      });
  } else if (current!.next !== undefined && (next !== current!.next || current!.isCached)) {
    const sql = sides.target.cutover.advance(current!, next, places[0]);
    plan.changes.push({ summary: `Advance ${label} to ${next}`, sql, ...(next === current!.next && { always: true }) });
  }
}

/** Values at or beyond the counter's limit are placeholders that it never gave. */
async function furthestRow({ target: { db } }: Sides, { table, column }: Place, { step, limit }: Counter) {
  if (column.kind !== 'integer' && column.kind !== 'decimal') return [];
  const name = db.dialect.quote(column.name);
  const [extreme, within] = step > 0n ? ['MAX', '<'] : ['MIN', '>'];
  const [row] = await db.query(
    raw(`SELECT ${extreme}(${name}) AS furthest FROM ${db.dialect.table(table)} WHERE ${name} ${within} ${limit}`),
  );
  const whole = /^-?\d+/.exec(row?.furthest ?? '');
  return whole ? [BigInt(whole[0])] : [];
}
