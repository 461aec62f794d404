import sql from 'sql-template-tag';
import { formatTableName, type TableName } from '../../model/table.ts';
import type { Step } from '../engine.ts';
import type { Alteration, LogReaderId } from '../source.ts';
import type { PgDatabase } from './database.ts';
import { gentleStep } from './ddl.ts';
import { qualified, quote } from './dialect.ts';
import { dropSlot, retainedLog, slotName } from './slot.ts';
import { membersOf, publicationFacts } from './source-facts.ts';

export async function planRelease(db: PgDatabase, reader: LogReaderId, alterations: Alteration[], keep?: string[]) {
  const own = slotName(reader);
  const kept = new Set((await membersOf(db, keep ?? [])).map((member) => member.id));
  const steps: Step[] = [];
  if (keep) {
    const published = await db.json<TableName & { id: string }>(sql`
      SELECT json_build_object('id', c.oid, 'schema', nspname, 'name', relname)
        FROM pg_publication p JOIN pg_publication_rel ON prpubid = p.oid JOIN pg_class c ON c.oid = prrelid
        JOIN pg_namespace n ON n.oid = relnamespace WHERE pubname = ${own}`);
    const members = await membersOf(
      db,
      published.map(({ id }) => id),
    );
    const needed = new Set(members.flatMap(({ id, rootId }) => (kept.has(id) ? rootId : [])));
    for (const table of published.filter(({ id }) => !needed.has(id))) {
      const statement = `ALTER PUBLICATION ${quote(own)} DROP TABLE ONLY ${qualified(table)}`;
      steps.push(gentleStep(db, `Stop publishing ${formatTableName(table)}`, statement));
    }
  } else {
    if (await retainedLog(db, reader)) steps.push(dropSlot(db, reader));
    if (await publicationFacts(db, own))
      steps.push(gentleStep(db, `Drop the publication ${own}`, `DROP PUBLICATION ${quote(own)}`));
  }

  const restored: string[] = [];
  const earlier = new Map(
    alterations.flatMap(({ tableId, previous }) => (kept.has(tableId) ? [] : [[tableId, previous]])),
  );
  const shared = await publishedElsewhere(db, [...earlier.keys()], own);
  for (const member of await membersOf(db, [...earlier.keys()])) {
    if (member.replicaIdentity !== 'FULL' || shared.has(member.id)) continue;
    const statement = `ALTER TABLE ${qualified(member)} REPLICA IDENTITY ${earlier.get(member.id)}`;
    steps.push(gentleStep(db, `Restore the replica identity of ${formatTableName(member)}`, statement));
    restored.push(member.id);
  }
  return { steps, restored };
}

/** Another publication may depend on the identity, and without it the table could refuse updates. */
async function publishedElsewhere(db: PgDatabase, ids: string[], own: string): Promise<Set<string>> {
  const found = await db.query(sql`
    SELECT id FROM unnest(${ids}::oid[]) id, LATERAL (SELECT id AS above UNION SELECT pg_partition_ancestors(id)::oid) line
     WHERE above IN (SELECT t.relid FROM pg_publication, pg_get_publication_tables(pubname::text) t WHERE pubname <> ${own})`);
  return new Set(found.map(({ id }) => id!));
}
