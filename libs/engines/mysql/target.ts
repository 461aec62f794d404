import sql from 'sql-template-tag';
import { type Problem, problemsWhere } from '../../model/errors.ts';
import { type Blueprint, formatTableName, type Table, type TableName } from '../../model/table.ts';
import { planTables } from '../common/portable-table.ts';
import { hasRows } from '../common/statement-writer.ts';
import type { Target } from '../target.ts';
import { planTwin } from './blueprint.ts';
import { APPLY_VARIABLE, type MyTable } from './catalog.ts';
import { MyCutover } from './cutover.ts';
import type { MyDatabase } from './database.ts';
import { qualified, quote } from './dialect.ts';
import { type Account, mayRun, readAccount } from './privileges.ts';
import { MyVersioning } from './versioning.ts';

const MAX_NAME_CHARACTERS = 64;
const OLDEST_VERSIONS = { mysql: [80019, 'MySQL 8.0.19'], mariadb: [100510, 'MariaDB 10.5.10'] } as const;

export function versionProblems({ flavour, version }: MyDatabase): Problem[] {
  const [oldest, name] = OLDEST_VERSIONS[flavour];
  return problemsWhere([[version < oldest, `The server is older than ${name}.`, 'Upgrade it.']]);
}

export function storageProblems(table: MyTable): Problem[] {
  const name = formatTableName(table);
  return problemsWhere([
    [
      table.storageEngine !== 'InnoDB',
      `${name} is a ${table.storageEngine} table, which has no transactions.`,
      `Run: ALTER TABLE ${qualified(table)} ENGINE = InnoDB; or leave the table out.`,
    ],
    [
      table.systemVersioned,
      `${name} is system-versioned, so its history rows are mixed with the others.`,
      `Run: ALTER TABLE ${qualified(table)} DROP SYSTEM VERSIONING; or leave the table out.`,
    ],
  ]);
}

export class MyTarget implements Target {
  readonly cutover: MyCutover;
  readonly versioning: MyVersioning;

  constructor(private readonly db: MyDatabase) {
    this.cutover = new MyCutover(db);
    this.versioning = new MyVersioning(db);
  }

  async check(tables: Table[]): Promise<Problem[]> {
    const { db } = this;
    const [server] = await db.query(sql`
      SELECT @@read_only AS read_only, @@log_bin AND @@binlog_format = 'STATEMENT' AS logs_statements,
        @@innodb_flush_log_at_trx_commit AS flushes`);
    const account = await readAccount(db);
    const problems = [
      ...versionProblems(db),
      ...problemsWhere([
        [server!.read_only !== '0', 'The target is read-only.', 'Point the URL at the primary.'],
        [
          server!.logs_statements === '1',
          'The target logs statements, which InnoDB refuses at the isolation level that apply needs.',
          "Run: SET GLOBAL binlog_format = 'ROW'; and put it in the server's configuration too.",
        ],
      ]),
    ];
    for (const table of tables as MyTable[]) problems.push(...(await this.tableProblems(table, account)));
    return problems;
  }

  planTables(tables: { blueprint: Blueprint; name: TableName }[]) {
    return planTables(this.db, tables, (blueprint, name) =>
      blueprint.engine === this.db.flavour ? planTwin(blueprint, name) : undefined,
    );
  }

  hasRows(table: Table): Promise<boolean> {
    return hasRows(this.db, table);
  }

  private async tableProblems(table: MyTable, account: Account): Promise<Problem[]> {
    const [own, column] = [qualified(table), quote(table.columns.find(({ generated }) => !generated)!.name)];
    // Without TRIGGER, the table's triggers would be hidden from the check below.
    let writable = account.holds('TRIGGER', table);
    for (const trial of [
      `SELECT * FROM ${own}`,
      `INSERT INTO ${own} () VALUES ()`,
      `UPDATE ${own} SET ${column} = ${column}`,
      `DELETE FROM ${own}`,
    ])
      writable &&= await mayRun(this.db, trial);
    const name = formatTableName(table);
    return [
      ...storageProblems(table),
      ...problemsWhere([
        [
          !writable,
          `The account ${account.name} may not write to ${name}, or not see its triggers.`,
          `Run: GRANT SELECT, INSERT, UPDATE, DELETE, TRIGGER ON ${own} TO ${account.name};`,
        ],
        [
          table.hasSideEffects,
          `The triggers ${table.triggers.join(', ')} of ${name} would act again on replicated rows.`,
          `Drop them, or put each one's body inside: IF ${APPLY_VARIABLE} IS NULL THEN ... END IF`,
        ],
      ]),
    ];
  }
}

export async function creationProblems(db: MyDatabase, tables: TableName[]): Promise<Problem[]> {
  const problems: Problem[] = [];
  for (const schema of new Set(tables.map((table) => table.schema))) {
    if (await mayRun(db, `CREATE TABLE ${qualified({ schema, name: 'qrelay_trial' })} (n int)`)) continue;
    const { name } = await readAccount(db);
    problems.push({
      problem: `The account ${name} may not create tables in the database ${quote(schema)}.`,
      remedy: `Run: GRANT ALL ON ${quote(schema)}.* TO ${name};`,
    });
  }
  for (const table of tables.filter(({ name }) => [...name].length > MAX_NAME_CHARACTERS)) {
    problems.push({
      problem: `The name ${formatTableName(table)} is longer than MySQL's ${MAX_NAME_CHARACTERS} characters.`,
      remedy: 'Shorten it with `target:`.',
    });
  }
  return problems;
}
