import sql from 'sql-template-tag';
import type { DefinedColumn, DefinedPartition } from '../../model/definition.ts';
import type { Table, TableName } from '../../model/table.ts';
import type { Alterations } from '../alterations.ts';
import type { SqlSession } from '../engine.ts';
import type { TablePlan } from '../target.ts';
import type { PgBlueprint } from './blueprint.ts';
import { boundsOf, hasRelation, indexColumns } from './catalog.ts';
import type { PgDatabase } from './database.ts';
import { innerTypeOf } from './definitions.ts';
import { alterColumn, literal, qualified, quote } from './dialect.ts';
import { TablePlanner } from './table-planner.ts';

export const postgresAlterations: Partial<Alterations> = {
  constant: (text) => literal(text),
  allowNull: (table, { name }) => [
    `${alterColumn(table, name)} DROP IDENTITY IF EXISTS`,
    `${alterColumn(table, name)} DROP NOT NULL`,
  ],
  replaceType: (table, { name }, type) => [
    `${alterColumn(table, name)} DROP IDENTITY IF EXISTS`,
    `${alterColumn(table, name)} DROP DEFAULT`,
    `${alterColumn(table, name)} TYPE ${type} USING NULL`,
  ],
  dropConstraint,
  moveTable: (table, schema) => `ALTER TABLE ${qualified(table)} SET SCHEMA ${quote(schema)}`,
  native: {
    column: ({ type, clause = '', generated, expression }) =>
      `${type}${clause}${generated ? ` GENERATED ALWAYS AS (${expression}) STORED` : ''}`,
    async dependencies(db, { native }) {
      const plan: TablePlan = { create: [], indexes: [], notices: [] };
      const planner = new TablePlanner(db as PgDatabase);
      for (const dependency of (native as PgBlueprint).dependencies) await planner.addDependency(plan, dependency);
      return plan.create;
    },
    labels,
    addPartition,
    async releasePartitions(session, table, names) {
      return (await partitionsOf(session, table))
        .filter(({ name }) => names.includes(name))
        .flatMap((partition) => [
          `DELETE FROM ${qualified(partition)}`,
          `ALTER TABLE ${partition.parent} DETACH PARTITION ${qualified(partition)}`,
        ]);
    },
  },
};

async function dropConstraint(session: SqlSession, table: Table, name: string, unique: string[] = []) {
  const found = await session.query(sql`
    SELECT coalesce('ALTER TABLE ' || indrelid::regclass || ' DROP CONSTRAINT ' || quote_ident(conname),
                    'DROP INDEX ' || indexrelid::regclass) AS statement
      FROM pg_index i JOIN pg_class x ON x.oid = indexrelid
      LEFT JOIN pg_constraint ON conindid = indexrelid AND conrelid = indrelid AND contype IN ('p', 'u', 'x'),
           LATERAL (SELECT ${indexColumns('i')}::text[] AS columns) indexed
     WHERE indrelid = ${table.id} AND (indisunique OR indisexclusion)
       AND (relname = ${name} OR (indexprs IS NULL AND columns @> ${unique}::text[] AND columns <@ ${unique}::text[]))
    UNION ALL
    SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname)
      FROM pg_constraint WHERE conrelid = ${table.id} AND contype = 'c' AND conname = ${name}`);
  return found.map(({ statement }) => statement!);
}

async function labels(session: SqlSession, table: Table, column: DefinedColumn, renames: [string, string][]) {
  // The target's own column may be of an enumeration with another name.
  const found = await session.query(sql`
    SELECT format('%s.%I', typnamespace::regnamespace, typname) AS type, enumlabel
      FROM pg_enum JOIN pg_type t ON t.oid = enumtypid
     WHERE enumtypid = coalesce(
       (SELECT coalesce(${innerTypeOf('atttypid')}, 0) FROM pg_attribute WHERE attrelid = ${table.id} AND attname = ${column.name}),
       to_regtype(${column.labels!.type})::oid)
     ORDER BY enumsortorder`);
  if (found.length === 0) return undefined;
  const alter = `ALTER TYPE ${found[0]!.type}`;
  const present = found.map(({ enumlabel }) => enumlabel!);
  const statements: string[] = [];
  for (const [from, to] of renames) {
    if (!present.includes(from) && present.includes(to)) continue;
    statements.push(`${alter} RENAME VALUE ${literal(from)} TO ${literal(to)}`);
    present[present.indexOf(from)] = to;
  }
  const wanted = column.labels!.values.map(({ text }) => text);
  for (const [i, label] of wanted.entries()) {
    if (present.includes(label)) continue;
    const next = wanted.slice(i).find((later) => present.includes(later));
    statements.push(
      `${alter} ADD VALUE IF NOT EXISTS ${literal(label)}${next === undefined ? '' : ` BEFORE ${literal(next)}`}`,
    );
  }
  return statements;
}

function partitionsOf(session: SqlSession, table: Table) {
  return session.query<TableName & { bounds: string; parent: string }>(sql`
    SELECT nspname AS schema, relname AS name, ${boundsOf('c.oid')} AS bounds, parentrelid::text AS parent
      FROM pg_partition_tree(${table.id}::oid) JOIN pg_class c ON c.oid = relid JOIN pg_namespace n ON n.oid = relnamespace
     WHERE level > 0`);
}

async function addPartition(
  session: SqlSession,
  table: Table,
  { name, bounds, parentBounds, clause }: DefinedPartition,
) {
  const present = await partitionsOf(session, table);
  const parent = parentBounds === null ? table : present.find((partition) => partition.bounds === parentBounds);
  if (!parent || present.some((partition) => partition.bounds === bounds)) return [];
  const isTaken = await hasRelation(session, { schema: table.schema, name });
  const own = { schema: table.schema, name: isTaken ? `${table.name}_${name}` : name };
  return [`CREATE TABLE ${qualified(own)} PARTITION OF ${qualified(parent)} ${clause}`];
}
