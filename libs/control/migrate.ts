import { sqlStep } from '../engines/definitions.ts';
import type { ControlType } from '../engines/dialect.ts';
import type { Database, Step } from '../engines/engine.ts';
import { QrelayError } from '../model/errors.ts';
import { ADMIN_TABLES } from './admin-layout.ts';
import { ALERT_TABLES } from './alert-layout.ts';
import type { Control } from './control.ts';
import { JOB_TABLES } from './job-layout.ts';
import { REPLICATION_TABLES, type Side, type TableLayout } from './layout.ts';
import { SCRIPT_TABLES } from './script-layout.ts';

/** The statements that take one side's tables to the next version. */
export type Migration = (control: Control, side: Side) => string[];

const VERSIONS = 'qrelay_versions';
const VERSIONS_LAYOUT: TableLayout = { key: 'side', columns: { side: 'code', version: 'integer NOT NULL' } };

/** Version 1. Once released it never changes: a later version is a migration. */
function firstLayout(side: Side): Record<string, TableLayout> {
  return Object.assign(
    {},
    ...[REPLICATION_TABLES, JOB_TABLES, ALERT_TABLES, ADMIN_TABLES, SCRIPT_TABLES].map((group) => group[side]),
  );
}

/** The version of the control tables is the number of these that have run. */
export const MIGRATIONS: Migration[] = [
  (control, side) => Object.entries(firstLayout(side)).flatMap(([name, layout]) => createTable(control, name, layout)),
];

function createTable(control: Control, name: string, { key, columns, indexes = [] }: TableLayout): string[] {
  const { dialect } = control.session;
  const { types, defaultNow } = dialect;
  const list = (names: string) =>
    names
      .split(', ')
      .map((column) => control.column(column).sql)
      .join(', ');
  const lines = Object.entries(columns).map(([column, layout]) => {
    const definition = layout
      .replace('CURRENT_TIMESTAMP', defaultNow)
      .replace(/^\w+/, (type) => types[type as ControlType]);
    const needsNotNull = key.split(', ').includes(column) && !/^serial|NOT NULL/.test(layout);
    return `${list(column)} ${definition}${needsNotNull ? ' NOT NULL' : ''}`;
  });
  return [
    dialect.createTable(control.tableName(name), [...lines, `PRIMARY KEY (${list(key)})`].join(',\n  ')),
    ...indexes.map((index, i) =>
      dialect.createIndex(control.tableName(name), control.tableName(`${name}_ix${i + 1}`).name, list(index)),
    ),
  ];
}

async function storedVersions(control: Control<Database>): Promise<Map<string, number> | undefined> {
  const [table] = await control.session.describe([control.tableName(VERSIONS)]);
  if (!table) return undefined;
  return new Map((await control.select(VERSIONS, {})).map((row) => [row.side!, Number(row.version)]));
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

export async function hasControlTables(control: Control<Database>, side: Side): Promise<boolean> {
  return (await controlVersion(control, side)) > 0;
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
      ...((await db.hasSchema(control.storedSchema)) ? [] : [dialect.createSchema(control.storedSchema)]),
      ...((await storedVersions(control)) ? [] : createTable(control, VERSIONS, VERSIONS_LAYOUT)),
      ...migrations.slice(version).flatMap((migration) => migration(control, side)),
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
  const db = control.session;
  const isLast = (await storedVersions(control))?.size === 1;
  const tables = [...Object.keys(firstLayout(side)), ...(isLast ? [VERSIONS] : [])];
  await sqlStep(db, '', [
    `DELETE FROM ${control.name(VERSIONS).sql} WHERE side = '${side}'`,
    ...tables.map((table) => `DROP TABLE ${control.name(table).sql}`),
  ]).run();
  if (isLast) await db.dropEmptySchema(control.storedSchema);
}
