import { raw } from 'sql-template-tag';
import type { ControlType, Database, Dialect, Step } from '../engines/engine.ts';
import { QrelayError } from '../model/errors.ts';
import { Control } from './control.ts';
import { FIRST_LAYOUT, type Side, type TableLayout } from './layout.ts';

/** The statements that take one side's tables to the next version. */
export type Migration = (dialect: Dialect, schema: string, side: Side) => string[];

const VERSIONS = 'qrelay_versions';
const VERSIONS_LAYOUT: TableLayout = { key: 'side', columns: { side: 'code', version: 'integer NOT NULL' } };

/** The version of the control tables is the number of these that have run. */
export const MIGRATIONS: Migration[] = [
  (dialect, schema, side) =>
    Object.entries(FIRST_LAYOUT[side]).flatMap(([name, layout]) => createTable(dialect, schema, name, layout)),
];

function createTable(
  dialect: Dialect,
  schema: string,
  name: string,
  { key, columns, indexes = [] }: TableLayout,
): string[] {
  const table = dialect.table({ schema, name });
  const lines = Object.entries(columns).map(
    ([column, layout]) => `${column} ${layout.replace(/^\w+/, (type) => dialect.types[type as ControlType])}`,
  );
  return [
    `CREATE TABLE ${table} (\n  ${[...lines, `PRIMARY KEY (${key})`].join(',\n  ')}\n)`,
    ...indexes.map((index, i) => `CREATE INDEX ${name}_ix${i + 1} ON ${table} (${index})`),
  ];
}

/** A step whose statements commit together. */
export function sqlStep(db: Database, summary: string, statements: string[]): Step {
  return {
    summary,
    sql: statements,
    run: () =>
      db.transaction(async (session) => {
        for (const statement of statements) await session.execute(raw(statement));
      }),
  };
}

async function storedVersions({ session, schema }: Control<Database>): Promise<Map<string, number> | undefined> {
  const [table] = await session.describe([{ schema, name: VERSIONS }]);
  if (!table) return undefined;
  return new Map(
    (await new Control(session, schema).select(VERSIONS, {})).map((row) => [row.side!, Number(row.version)]),
  );
}

/** 0 where the side has no control tables. */
export async function controlVersion(control: Control<Database>, side: Side, migrations = MIGRATIONS): Promise<number> {
  const version = (await storedVersions(control))?.get(side) ?? 0;
  if (version > migrations.length) {
    throw new QrelayError(
      `The ${side}'s control tables have version ${version}, and this build knows only ${migrations.length}.`,
      'Upgrade qrelay.',
    );
  }
  return version;
}

export class NotSetUp extends QrelayError {}

export async function requireControlTables(control: Control<Database>, side: Side): Promise<void> {
  if ((await controlVersion(control, side)) < MIGRATIONS.length) {
    throw new NotSetUp(`The ${side}'s control tables are missing or out of date.`, 'Run `qrelay setup`.');
  }
}

/** Undefined if the side's tables are current. */
export async function planMigration(
  control: Control<Database>,
  side: Side,
  migrations = MIGRATIONS,
): Promise<Step | undefined> {
  const { session: db, schema } = control;
  const { dialect } = db;
  const plan = async () => {
    const version = await controlVersion(control, side, migrations);
    if (version === migrations.length) return undefined;
    const versions = control.name(VERSIONS).sql;
    return sqlStep(db, `${version === 0 ? 'Create' : 'Upgrade'} the ${side}'s control tables in schema ${schema}`, [
      ...((await db.hasSchema(schema)) ? [] : [dialect.createSchema(schema)]),
      ...((await storedVersions(control)) ? [] : createTable(dialect, schema, VERSIONS, VERSIONS_LAYOUT)),
      ...migrations.slice(version).flatMap((migration) => migration(dialect, schema, side)),
      `DELETE FROM ${versions} WHERE side = '${side}'`,
      `INSERT INTO ${versions} (side, version) VALUES ('${side}', ${migrations.length})`,
    ]);
  };
  const step = await plan();
  // Planned again when it runs, since the other side may share the schema and have gone first.
  return step && { ...step, run: async () => (await plan())?.run() };
}

/** Drops one side's control tables, and the schema with the last of them. */
export async function dropControlTables(control: Control<Database>, side: Side): Promise<void> {
  const { session: db, schema } = control;
  const isLast = (await storedVersions(control))?.size === 1;
  const tables = [...Object.keys(FIRST_LAYOUT[side]), ...(isLast ? [VERSIONS] : [])];
  await sqlStep(db, '', [
    `DELETE FROM ${control.name(VERSIONS).sql} WHERE side = '${side}'`,
    ...tables.map((table) => `DROP TABLE ${control.name(table).sql}`),
    ...(isLast ? [db.dialect.dropSchema(schema)] : []),
  ]).run();
}
