import sql from 'sql-template-tag';
import type { Column, Table, TableName } from '../../model/table.ts';
import {
  type Counter,
  type Cutover,
  type NamedObject,
  type NewCounter,
  type Place,
  sequenceOptions,
} from '../cutover.ts';
import type { Database } from '../engine.ts';
import type { TablePlan } from '../target.ts';
import type { PgTable } from './catalog.ts';
import type { PgDatabase } from './database.ts';
import { type Dependency, readDependencies } from './dependencies.ts';
import { alterColumn, literal, qualified, quote } from './dialect.ts';
import { type Needs, readCounters, readFittings } from './fittings.ts';
import { TablePlanner } from './table-planner.ts';

const ACTIONS: Cutover['actions']['onDelete'] = ['RESTRICT', 'CASCADE', 'SET NULL', 'SET DEFAULT'];
const PART = '("(?:[^"]|"")*"|[^.]+)';
const SEQUENCE_REFERENCE = /'((?:[^']|'')*)'::regclass/g;

const withoutSchema = (name: string) => name.replace(new RegExp(`^${PART}\\.`), '');
const alter = ({ table, column }: Place) => alterColumn(table, column.name);
const setNext = (sequence: string, next: bigint) => `SELECT setval(${sequence}, ${next}, false)`;
const sequenceOf = ({ table, column }: Place) =>
  `pg_get_serial_sequence(${literal(qualified(table))}, ${literal(column.name)})`;

/** The server prints a name with quotes only where it must. */
function isNamed(printed: string, name: TableName): boolean {
  const parts = new RegExp(`^${PART}\\.${PART}$`).exec(printed.replaceAll("''", "'"))?.slice(1);
  return parts?.map((part) => (part.startsWith('"') ? part : quote(part))).join('.') === qualified(name);
}

function createSequence(name: TableName, counter: NewCounter, owner?: Place): string[] {
  const ownedBy = owner ? ` OWNED BY ${qualified(owner.table)}.${quote(owner.column.name)}` : '';
  return [
    `CREATE SEQUENCE ${qualified(name)} ${sequenceOptions(counter)}${ownedBy}`,
    setNext(literal(qualified(name)), counter.next),
  ];
}

export class PgCutover implements Cutover {
  readonly distinctNulls = true;
  readonly actions = { onDelete: ACTIONS, onUpdate: ACTIONS };

  readonly sequences = {
    list: (schema: string) => readCounters(this.db, sql`nspname = ${schema} AND deptype IS DISTINCT FROM 'i'`),
    create: createSequence,
    redirect: (expression: string, from: TableName, to: TableName) =>
      expression.replace(SEQUENCE_REFERENCE, (whole, printed) =>
        isNamed(printed, from) ? `${literal(qualified(to))}::regclass` : whole,
      ),
  };

  constructor(private readonly db: PgDatabase) {}

  fittings(table: Table) {
    return readFittings(this.db, table);
  }

  async objects(schema: string): Promise<NamedObject[]> {
    const found = await this.db.query<NamedObject>(sql`
      SELECT kind, name FROM (
        SELECT CASE relkind WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized view' ELSE 'foreign table' END,
               oid::regclass::text, relnamespace, tableoid, oid FROM pg_class WHERE relkind IN ('v', 'm', 'f')
        UNION ALL
        SELECT CASE prokind WHEN 'p' THEN 'procedure' WHEN 'a' THEN 'aggregate' ELSE 'function' END,
               oid::regprocedure::text, pronamespace, tableoid, oid FROM pg_proc
      ) o(kind, name, namespace, catalog, id) JOIN pg_namespace n ON n.oid = namespace
       WHERE nspname = ${schema}
         AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = catalog AND objid = id AND deptype IN ('e', 'i'))
       ORDER BY 1, 2`);
    return found.map(({ kind, name }) => ({ kind, name: withoutSchema(name) }));
  }

  /** Prepared transactions hold their locks too. */
  openWrites(tables: Table[]): Promise<number> {
    return this.db.execute(sql`
      SELECT DISTINCT virtualtransaction FROM pg_locks JOIN pg_database d ON d.oid = database
       WHERE datname = current_database() AND mode IN ('RowExclusiveLock', 'AccessExclusiveLock')
         AND relation = ANY (${tables.flatMap(({ id, partitionIds }) => [id, ...partitionIds])}::oid[])
         AND virtualtransaction IN (SELECT virtualtransaction FROM pg_locks WHERE locktype = 'transactionid')`);
  }

  partitions(table: Table) {
    return (table as PgTable).partitions;
  }

  async prerequisites(source: Database, needs: unknown[]) {
    const planner = new TablePlanner(this.db);
    const plan: TablePlan = { create: [], indexes: [], notices: [] };
    const dependencies: Dependency[] = [];
    for (const { catalog, id } of needs as Needs[])
      dependencies.push(...(await readDependencies(source as PgDatabase, [id], catalog)));
    for (const dependency of dependencies) await planner.addDependency(plan, dependency);
    const made = dependencies.map(({ kind, schema, name }) => ({ kind, schema, name: withoutSchema(name) }));
    return { statements: plan.create, made };
  }

  canIndex({ baseType }: Column): boolean {
    return baseType !== 'json' && baseType !== 'xml';
  }

  now(): string {
    return 'CURRENT_TIMESTAMP';
  }

  setDefault(place: Place, expression: string): string[] {
    return [`${alter(place)} SET DEFAULT ${expression}`];
  }

  async addCounter(place: Place, counter: NewCounter, replaces: boolean): Promise<string[]> {
    const { table, column } = place;
    const { like, next, step } = counter;
    if (!/^(smallint|integer|bigint)$/.test(column.type) || column.nullable) {
      const name = { schema: table.schema, name: `${table.name}_${column.name}_seq` };
      const draw = this.setDefault(place, `nextval(${literal(qualified(name))})`);
      return [...createSequence(name, { next, step }, place), ...draw];
    }
    const bound = step > 0n ? (next < 1n ? ` MINVALUE ${next}` : '') : ` MAXVALUE ${next}`;
    return [
      ...(replaces ? [`${alter(place)} DROP IDENTITY`] : []),
      `${alter(place)} ADD ${like?.options ?? `GENERATED BY DEFAULT AS IDENTITY (INCREMENT BY ${step}${bound})`}`,
      setNext(sequenceOf(place), next),
    ];
  }

  advance({ name }: Counter, next: bigint): string[] {
    return [setNext(literal(qualified(name)), next)];
  }
}
