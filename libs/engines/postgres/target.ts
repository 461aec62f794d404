import sql, { raw } from 'sql-template-tag';
import { type Problem, problemsWhere } from '../../model/errors.ts';
import { type Blueprint, formatTableName, type Table, type TableName } from '../../model/table.ts';
import { isRefusal, type SqlSession } from '../engine.ts';
import type { TablePlan, Target } from '../target.ts';
import { rowsOf } from './catalog.ts';
import { PgCutover } from './cutover.ts';
import type { PgDatabase } from './database.ts';
import { qualified, quote } from './dialect.ts';
import { OLDEST_VERSION } from './source-checks.ts';
import { serverFacts } from './source-facts.ts';
import { MAX_NAME_BYTES, TablePlanner } from './table-planner.ts';
import { PgVersioning } from './versioning.ts';

/** Keeps ordinary triggers and foreign keys from acting a second time. Returns whether the role may ask for that. */
export async function becomeReplica(session: SqlSession): Promise<boolean> {
  try {
    await session.execute(sql`SET session_replication_role = replica`);
    return true;
  } catch (error) {
    if (isRefusal(error)) return false;
    throw error;
  }
}

export async function hasRows(session: SqlSession, table: Table): Promise<boolean> {
  return (await session.execute(raw(`SELECT FROM ${rowsOf(table)} LIMIT 1`))) > 0;
}

export class PgTarget implements Target {
  readonly cutover: PgCutover;
  readonly versioning: PgVersioning;

  constructor(private readonly db: PgDatabase) {
    this.cutover = new PgCutover(db);
    this.versioning = new PgVersioning(db);
  }

  async check(existing: Table[]): Promise<Problem[]> {
    const { db } = this;
    const server = await serverFacts(db);
    const user = quote(server.user);
    const acting = existing.filter((table) => table.hasSideEffects).map(formatTableName);
    const silenced = acting.length === 0 || (await becomeReplica(db));
    await db.execute(sql`RESET session_replication_role`).catch(() => {});
    const access = await db.json<{ writable: boolean; hidesRows: boolean }>(sql`
      SELECT json_build_object('hidesRows', row_security_active(id), 'writable',
        has_schema_privilege(relnamespace, 'USAGE') AND
        (SELECT bool_and(has_table_privilege(id, p)) FROM unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) p))
      FROM unnest(${existing.map(({ id }) => id)}::oid[]) WITH ORDINALITY t(id, n) JOIN pg_class ON oid = id ORDER BY n`);

    return problemsWhere([
      [server.version < OLDEST_VERSION, 'The target is older than PostgreSQL 14.', 'Upgrade it.'],
      [server.standby, 'The target is a standby.', 'Point the URL at the primary.'],
      [
        !silenced,
        `Triggers or foreign keys of ${acting.join(', ')} would act again on replicated rows, and ${user} may not turn them off for itself.`,
        `Run: GRANT SET ON PARAMETER session_replication_role TO ${user}; PostgreSQL 14 lacks that grant: use the provider's admin role.`,
      ],
      ...existing.flatMap((table, i): Parameters<typeof problemsWhere>[0] => [
        [
          !access[i]!.writable,
          `The role ${user} may not write to ${formatTableName(table)}.`,
          `Run: GRANT USAGE ON SCHEMA ${quote(table.schema)} TO ${user}; GRANT SELECT, INSERT, UPDATE, DELETE ON ${qualified(table)} TO ${user};`,
        ],
        [
          access[i]!.hidesRows,
          `Row security on ${formatTableName(table)} would hide rows from apply.`,
          `Run: ALTER ROLE ${user} BYPASSRLS;`,
        ],
      ]),
    ]);
  }

  async planTables(tables: { blueprint: Blueprint; name: TableName }[]): Promise<TablePlan[]> {
    const planner = new TablePlanner(this.db);
    const plans: TablePlan[] = [];
    for (const { blueprint, name } of tables) plans.push(await planner.plan(blueprint, name));
    return plans;
  }

  hasRows(table: Table): Promise<boolean> {
    return hasRows(this.db, table);
  }
}

export async function creationProblems(db: PgDatabase, tables: TableName[]): Promise<Problem[]> {
  const server = await serverFacts(db);
  const user = quote(server.user);
  const closed = await db.query(sql`
    SELECT DISTINCT name, n.oid FROM unnest(${tables.map(({ schema }) => schema)}::text[]) name
      LEFT JOIN pg_namespace n ON nspname = name
     WHERE NOT coalesce(has_schema_privilege(n.oid, 'CREATE'), ${server.canCreate})`);
  return [
    ...closed.map(({ name, oid }) => ({
      problem: `The role ${user} may not create tables in the schema ${quote(name!)}.`,
      remedy: `Run: ${oid ? `GRANT USAGE, CREATE ON SCHEMA ${quote(name!)} TO` : `CREATE SCHEMA ${quote(name!)} AUTHORIZATION`} ${user};`,
    })),
    ...tables
      .filter(({ schema, name }) => Math.max(Buffer.byteLength(schema), Buffer.byteLength(name)) > MAX_NAME_BYTES)
      .map((table) => ({
        problem: `The name ${formatTableName(table)} is longer than PostgreSQL's ${MAX_NAME_BYTES} bytes.`,
        remedy: 'Shorten it with `target:`.',
      })),
  ];
}
