import { randomBytes } from 'node:crypto';
import sql, { raw } from 'sql-template-tag';
import { listProblems, QrelayError } from '../../model/errors.ts';
import { formatTableName } from '../../model/table.ts';
import type { CapturedTable, Watch } from '../source.ts';
import { planPublishing } from './capture-plan.ts';
import type { PgDatabase } from './database.ts';
import { quote } from './dialect.ts';
import { PgLogStream } from './log-stream.ts';
import { slotName } from './slot.ts';
import { membersOf } from './source-facts.ts';

/** A slot can be temporary, but a publication cannot. One that a killed process left is dropped by the next. */
export async function watch(db: PgDatabase, tables: CapturedTable[], controlSchema: string): Promise<Watch> {
  await dropAbandoned(db);
  const members = await membersOf(
    db,
    tables.map(({ table }) => table.id),
  );
  // Publishing such a table would make its updates and deletes fail.
  const unsafe = members.filter(
    ({ holdsRows, replicaIdentity, identityColumns }) =>
      holdsRows && replicaIdentity !== 'FULL' && identityColumns.length === 0,
  );
  const safe = tables.filter(({ table }) => !unsafe.some(({ rootId }) => rootId === table.id));
  const notices = unsafe.map(
    (member) =>
      `${formatTableName(member)} is left out: it has no key. To include it, set its REPLICA IDENTITY to FULL.`,
  );
  if (safe.length === 0) throw new QrelayError(notices.join('\n'));

  const id = `tail_${randomBytes(8).toString('hex')}`;
  const reader = { id, publication: null, controlSchema, released: null };
  const own = slotName(reader);
  await db.lock(own);
  const plan = await planPublishing(db, reader, safe);
  if (plan.problems.length > 0) throw new QrelayError(`These must be mended first:\n${listProblems(plan.problems)}`);
  for (const step of plan.steps) await step.run();
  return {
    reader: plan.reader,
    tableIds: safe.map(({ table }) => table.id),
    notices: [...notices, ...plan.notices],
    keepLog: (handler) => PgLogStream.temporary(db, plan.reader, handler),
    close: async () => void (await db.execute(raw(`DROP PUBLICATION IF EXISTS ${own}`))),
  };
}

async function dropAbandoned(db: PgDatabase): Promise<void> {
  const found = await db.query(
    sql`SELECT pubname FROM pg_publication WHERE pubname ~ '^qrelay_tail_[0-9a-f]{16}$' AND pg_has_role(pubowner, 'usage')`,
  );
  for (const { pubname } of found) {
    if (!(await db.isLeased(pubname!))) await db.execute(raw(`DROP PUBLICATION IF EXISTS ${quote(pubname!)}`));
  }
}
