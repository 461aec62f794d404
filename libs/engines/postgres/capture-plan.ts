import { setTimeout } from 'node:timers/promises';
import sql from 'sql-template-tag';
import { formatTableName } from '../../model/table.ts';
import { PATIENCE_SECONDS } from '../common/lock-waits.ts';
import type { Step } from '../engine.ts';
import type { CapturedTable, CapturePlan, LogReaderId } from '../source.ts';
import type { PgDatabase } from './database.ts';
import { blockedError, gentleStep } from './ddl.ts';
import { qualified, quote } from './dialect.ts';
import { createSlot, publicationName, retainedLog } from './slot.ts';
import { OLDEST_VERSION, serverProblems, tableProblems } from './source-checks.ts';
import { type Member, membersOf, publicationFacts, type ServerFacts, serverFacts } from './source-facts.ts';

/** The order matters: a published table with no replica identity refuses updates, and a slot cannot see a later publication. */
export async function planCapture(db: PgDatabase, reader: LogReaderId, tables: CapturedTable[]): Promise<CapturePlan> {
  const needsSlot = !(await retainedLog(db, reader));
  const plan = await planPublishing(db, reader, tables, { needsSlot, altersTables: true });
  if (needsSlot) plan.steps.push(createSlot(db, plan.reader));
  return plan;
}

export async function planPublishing(
  db: PgDatabase,
  given: LogReaderId,
  tables: CapturedTable[],
  { needsSlot, altersTables } = { needsSlot: true, altersTables: false },
) {
  const server = await serverFacts(db);
  const plan: CapturePlan = { reader: given, problems: [], notices: [], alterations: [], steps: [] };
  if (server.version < OLDEST_VERSION) {
    plan.problems.push({ problem: 'The source is older than PostgreSQL 14.', remedy: 'Upgrade it.' });
    return plan;
  }
  const members = await membersOf(
    db,
    tables.map(({ table }) => table.id),
  );
  plan.problems.push(
    ...serverProblems(server, needsSlot),
    ...members.flatMap((member) => tableProblems(server, member)),
  );
  if (needsSlot && !given.publication) adoptPublication(plan, server, members);
  for (const member of altersTables ? members : []) planReplicaIdentity(db, plan, server, member, tables);
  await planPublication(db, plan, server, members, needsSlot);
  return plan;
}

/** A role that cannot publish the tables itself uses a publication that already carries them all. */
function adoptPublication(plan: CapturePlan, server: ServerFacts, members: Member[]): void {
  if (server.canCreate && members.every((member) => member.owned)) return;
  const stores = members.filter((member) => member.holdsRows);
  const publication = stores[0]?.publications.find(
    (name) =>
      !/^qrelay_(tail_)?[0-9a-f]{16}$/.test(name) && stores.every((member) => member.publications.includes(name)),
  );
  if (publication === undefined) return;
  plan.reader = { ...plan.reader, publication };
  plan.notices.push(`Using the publication ${quote(publication)}, since this role cannot make one of its own.`);
}

function planReplicaIdentity(
  db: PgDatabase,
  plan: CapturePlan,
  server: ServerFacts,
  member: Member,
  tables: CapturedTable[],
) {
  if (!member.holdsRows || member.replicaIdentity === 'FULL') return;
  if (plan.alterations.some(({ tableId }) => tableId === member.id)) return;
  const reason = tables
    .filter(({ table }) => table.id === member.rootId)
    .map(({ key, beforeImages }) => {
      if (key.length === 0) return 'it has no key';
      return key.every((column) => member.identityColumns.includes(column))
        ? beforeImages
        : 'its key is not its replica identity';
    })
    .find(Boolean);
  if (!reason) return;
  const name = formatTableName(member);
  const statement = `ALTER TABLE ${qualified(member)} REPLICA IDENTITY FULL`;
  const problem = `${name} must log whole old rows (before images), because ${reason}`;
  if (member.hasVirtualColumn) {
    plan.problems.push({
      problem: `${problem}, but with a virtual column PostgreSQL would then refuse its updates.`,
      remedy: 'Give it a primary key and use rule K without force, or make the column STORED.',
    });
  } else if (!member.owned) {
    plan.problems.push({
      problem: `${problem}, and ${quote(server.user)} does not own it.`,
      remedy: `Have its owner run: ${statement};`,
    });
  }
  plan.alterations.push({ tableId: member.id, previous: member.replicaIdentity });
  plan.steps.push(gentleStep(db, `Log before images of ${name} (REPLICA IDENTITY FULL), because ${reason}`, statement));
}

async function planPublication(
  db: PgDatabase,
  plan: CapturePlan,
  server: ServerFacts,
  members: Member[],
  needsSlot: boolean,
) {
  const name = publicationName(plan.reader);
  const existing = await publicationFacts(db, name);
  const added = toPublish(members, name);
  const list = added.map((member) => `ONLY ${qualified(member)}`).join(', ');
  // From version 18, a full replica identity refuses updates unless generated columns are published.
  const options = server.version >= 180000 ? ' WITH (publish_generated_columns = stored)' : '';
  const statement = existing
    ? `ALTER PUBLICATION ${quote(name)} ADD TABLE ${list}`
    : `CREATE PUBLICATION ${quote(name)}${list && ` FOR TABLE ${list}`}${options}`;
  if (existing?.viaRoot && members.some((member) => !member.holdsRows)) {
    plan.problems.push({
      problem: `The publication ${quote(name)} publishes through partition roots, which hides the TRUNCATE of a partition.`,
      remedy: `Run: ALTER PUBLICATION ${quote(name)} SET (publish_via_partition_root = false);`,
    });
  }
  if (existing && added.length === 0) return;
  const names = added.map(formatTableName).join(', ');
  if (plan.reader.publication) {
    plan.problems.push({
      problem: existing
        ? `The publication ${quote(name)} does not carry every operation, row and column of ${names}.`
        : `There is no publication ${quote(name)}.`,
      remedy: `Have a DBA run: ${statement};`,
    });
    return;
  }
  const user = quote(server.user);
  const otherwise = 'Or have a DBA make a publication, and name it with `publication:` under the database.';
  if (!existing && !server.canCreate) {
    plan.problems.push({
      problem: `The role ${user} may not create a publication.`,
      remedy: `Run: GRANT CREATE ON DATABASE ${quote(server.database)} TO ${user}; ${otherwise}`,
    });
  }
  for (const owner of new Set(added.filter((member) => !member.owned).map((member) => member.owner))) {
    plan.problems.push({
      problem: `Only its owner may publish a table, and ${user} is not a member of ${quote(owner)}.`,
      remedy: `Run: GRANT ${quote(owner)} TO ${user}; ${otherwise}`,
    });
  }
  const count = added.length === 1 ? names : `${added.length} tables`;
  plan.steps.push(gentleStep(db, `Publish ${count} in ${name}`, statement));
  if (!needsSlot)
    plan.steps.push(
      awaitWriters(
        db,
        members.filter((member) => !member.publications.includes(name)),
      ),
    );
}

/**
 * Publishing a partitioned table publishes its future partitions too. Unless they inherit a primary key, they would
 * start with no replica identity and refuse updates, so then only today's partitions are published.
 */
function toPublish(members: Member[], publication: string): Member[] {
  const missing = members.filter((member) => member.holdsRows && !member.publications.includes(publication));
  const chosen = missing.map((member) => {
    const root = members.find(({ id }) => id === member.rootId)!;
    return root.hasPrimaryKey ? root : member;
  });
  return [...new Map(chosen.map((member) => [member.id, member])).values()];
}

/** A transaction that wrote before its table was published would reach capture in part. */
function awaitWriters(db: PgDatabase, members: Member[]): Step {
  const summary = 'Wait for transactions that began before that';
  const writers = async () =>
    (
      await db.query(sql`
        SELECT virtualtransaction FROM pg_locks l JOIN pg_database d ON d.oid = l.database
         WHERE datname = current_database() AND relation = ANY (${members.map(({ id }) => id)}::oid[])
           AND mode = 'RowExclusiveLock'`)
    ).map((row) => row.virtualtransaction);
  return {
    summary,
    sql: [],
    async run() {
      const deadline = Date.now() + PATIENCE_SECONDS * 1000;
      const earlier = new Set(await writers());
      while ((await writers()).some((writer) => earlier.has(writer))) {
        if (Date.now() > deadline) throw await blockedError(db, summary);
        await setTimeout(100);
      }
    },
  };
}
