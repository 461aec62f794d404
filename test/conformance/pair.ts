import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';
import { uniqueName } from '../support/database.ts';
import { Flow } from '../support/flow.ts';
import { Qrelay, until } from '../support/qrelay.ts';
import type { Driver, Site, SuiteDatabase } from './driver.ts';
import { evenOut } from './values.ts';

const OPENING_BALANCE = 100;
const ACCOUNTS = 20;

/** What every source and target must do together. The checks run in order, on one running flow. */
export class Pair {
  private constructor(
    private readonly flow: Flow<SuiteDatabase, SuiteDatabase>,
    private readonly driver: Driver,
    private readonly controlSchema: string,
  ) {}

  static async create(driver: Driver, from: Site, to: Site): Promise<Pair> {
    const controlSchema = uniqueName('asn');
    const [source, target] = [await from.create(controlSchema), await to.create(controlSchema)];
    const flow = Flow.between('embedded', source, target);
    flow.env.NODE_OPTIONS = [...new Set([source.env?.NODE_OPTIONS, target.env?.NODE_OPTIONS])].join(' ').trim();
    flow.settings.controlSchema = controlSchema;
    flow.subscribe([
      { table: 'forced', conflictRule: 'A', conflictAction: 'force' },
      { table: 'narrow', okSqlStates: ['22001'] },
      { table: 'samples', conflictRule: 'A' },
      { table: 'accounts' },
      { table: 'notes' },
    ]);
    return new Pair(flow, driver, controlSchema);
  }

  async load(): Promise<void> {
    const { source, target } = this.flow;
    const key = 'id INTEGER NOT NULL PRIMARY KEY';
    await source.define(
      `CREATE TABLE samples (${key}, ${this.driver.samples.map(([type], i) => `c${i} ${type}`).join(', ')})`,
      `CREATE TABLE accounts (${key}, holder VARCHAR(40), balance DECIMAL(12, 2) NOT NULL)`,
      `CREATE TABLE forced (${key}, word VARCHAR(40))`,
      `CREATE TABLE narrow (${key}, word VARCHAR(40))`,
      'CREATE TABLE notes (n INTEGER, word VARCHAR(40))',
    );
    await target.define(`CREATE TABLE narrow (${key}, word VARCHAR(5))`);
    await source.transaction([
      ...this.sampleInserts(0),
      ...Array.from(
        { length: ACCOUNTS },
        (_, id) => `INSERT INTO accounts VALUES (${id}, 'holder ${id}', ${OPENING_BALANCE})`,
      ),
      ...[1, 2, 3].map((id) => `INSERT INTO forced VALUES (${id}, 'as loaded')`),
      ...["1, 'twin'", "1, 'twin'", '2, NULL'].map((row) => `INSERT INTO notes VALUES (${row})`),
    ]);
    await this.flow.start();
    expect(await this.targetSamples()).toEqual([0, 1, 2, 3].map((row) => this.expectedSample(row, row)));
  }

  /** Under rule A, so that each old value is compared at the target too. */
  async types(): Promise<void> {
    const { source } = this.flow;
    await source.transaction(this.sampleInserts(10));
    const assignments = (row: number) =>
      this.literals(row)
        .map((literal, i) => `c${i} = ${literal}`)
        .join(', ');
    await source.transaction(
      [0, 1, 2, 3].map((row) => `UPDATE samples SET ${assignments((row + 1) % 4)} WHERE id = ${row}`),
    );
    await this.flow.wait();
    expect(await this.targetSamples()).toEqual([
      ...[0, 1, 2, 3].map((row) => this.expectedSample(row, (row + 1) % 4)),
      ...[0, 1, 2, 3].map((row) => this.expectedSample(10 + row, row)),
    ]);
    await source.transaction(['DELETE FROM samples']);
  }

  async transactions(): Promise<void> {
    const { source } = this.flow;
    await source.transaction(["INSERT INTO accounts VALUES (50, 'never', 1)", 'DELETE FROM notes'], 'ROLLBACK');
    await source.transaction([
      "INSERT INTO accounts VALUES (51, 'kept', 0)",
      'SAVEPOINT s',
      "UPDATE accounts SET holder = 'undone'",
      "INSERT INTO accounts VALUES (52, 'undone', 1)",
      'ROLLBACK TO SAVEPOINT s',
      'UPDATE accounts SET id = 53 WHERE id = 51',
      'UPDATE accounts SET holder = NULL WHERE id < 10',
    ]);
    await source.transaction(["INSERT INTO notes VALUES (1, 'Twin')", 'UPDATE notes SET n = 3 WHERE word IS NULL']);
    await this.flow.wait();
    await source.transaction(['UPDATE notes SET n = 4 WHERE n = 1', "INSERT INTO notes VALUES (4, 'twin')"]);
    await this.expectSame('samples', 'accounts', 'notes');
    expect(await this.exceptions()).toEqual([]);
    if (this.driver.logsTruncate) await source.define('TRUNCATE TABLE notes');
    else await source.transaction(['DELETE FROM notes']);
  }

  async conflicts(): Promise<void> {
    const { source, target } = this.flow;
    await target.transaction([
      'DELETE FROM accounts WHERE id = 53',
      "INSERT INTO accounts VALUES (54, 'local', 0)",
      "UPDATE forced SET word = 'As loaded' WHERE id = 1",
      'DELETE FROM forced WHERE id = 2',
    ]);
    await source.transaction([
      "UPDATE accounts SET holder = 'lost' WHERE id = 53",
      "INSERT INTO accounts VALUES (54, 'remote', 0)",
    ]);
    for (const id of [1, 2, 3]) await source.transaction([`UPDATE forced SET word = 'changed' WHERE id = ${id}`]);
    await source.transaction([
      "INSERT INTO narrow VALUES (1, 'fits')",
      "INSERT INTO narrow VALUES (2, 'does not fit')",
    ]);
    await this.expectSame('forced', 'notes');
    expect(await this.exceptions()).toEqual([
      ['NOTFOUND', 'N', 'lost'],
      ['DUPLICATE', 'N', 'remote'],
      ['CHECKFAILED', 'Y', 'changed'],
      ['NOTFOUND', 'Y', 'changed'],
      ['OKSQLSTATE', 'N', 'does not fit'],
    ]);
    expect(await this.table(target, 'narrow')).toEqual(['1 fits']);
    await this.flow.cli('diff', 'accounts', '--repair');
    expect(await this.table(target, 'accounts')).toEqual(await this.table(source, 'accounts'));
  }

  /** Transfers keep the sum, and the table with no key would show any transaction that took effect twice. */
  async kills(): Promise<void> {
    const { flow } = this;
    let writing = true;
    const writer = (async () => {
      for (let n = 0; writing; n++) {
        const move = (id: number, amount: number) =>
          `UPDATE accounts SET balance = balance + ${amount} WHERE id = ${id % ACCOUNTS}`;
        await flow.source.transaction([
          move(n, -1.25),
          `INSERT INTO notes VALUES (${n}, 'moved')`,
          move(7 * n + 3, 1.25),
        ]);
        await new Promise((resolve) => setTimeout(resolve, 25));
      }
    })();
    try {
      for (let round = 0; round < 2; round++) {
        const before = (await flow.target.rows('notes')).length;
        await until(
          async () => {
            const sum = (await flow.target.rows('accounts')).reduce((total, { balance }) => total + Number(balance), 0);
            expect(sum).toBe(ACCOUNTS * OPENING_BALANCE);
            return (await flow.target.rows('notes')).length > before + 5;
          },
          undefined,
          90_000,
        );
        await flow.stopServices();
        flow.spawn('run');
      }
    } finally {
      writing = false;
      await writer;
    }
    await this.expectSame('accounts', 'notes');
    expect(await this.exceptions()).toHaveLength(5);
  }

  async loopMark(): Promise<void> {
    const program = fileURLToPath(new URL('marks.js', import.meta.url));
    const { output } = await new Qrelay([this.flow.source.url, this.controlSchema], {
      program,
      env: this.flow.env,
    }).result();
    expect(output).toBe(JSON.stringify(['visited a b', 'row']));
  }

  async teardown(): Promise<void> {
    const { flow, controlSchema } = this;
    await flow.stopServices();
    await until(async () => (await flow.cli('teardown', '--yes')).code === 0);
    expect([await flow.source.hasTables(controlSchema), await flow.target.hasTables(controlSchema)]).toEqual([
      false,
      false,
    ]);
  }

  /** The last row is all NULL. */
  private literals(row: number): string[] {
    return this.driver.samples.map(([, ...values]) => (row === 3 ? 'NULL' : values[row % values.length][0]));
  }

  private sampleInserts(firstId: number): string[] {
    return [0, 1, 2, 3].map((row) => `INSERT INTO samples VALUES (${firstId + row}, ${this.literals(row).join(', ')})`);
  }

  private expectedSample(id: number, row: number) {
    return [
      id,
      ...this.driver.samples.map(([type, ...values]) => [
        type,
        row === 3 ? null : evenOut(values[row % values.length][1], type),
      ]),
    ];
  }

  private async targetSamples() {
    const rows = (await this.flow.target.rows('samples')).sort((a, b) => Number(a.id) - Number(b.id));
    return rows.map((row) => [
      Number(row.id),
      ...this.driver.samples.map(([type], i) => [type, evenOut(row[`c${i}`], type)]),
    ]);
  }

  private async table(database: SuiteDatabase, name: string): Promise<string[]> {
    const text = (row) =>
      Object.entries(row)
        .map(([column, value]) => evenOut(value as string, column === 'balance' ? 'decimal' : '') ?? 'NULL')
        .join(' ');
    return (await database.rows(name)).map(text).sort();
  }

  private async expectSame(...tables: string[]): Promise<void> {
    const { flow } = this;
    await flow.wait();
    for (const name of tables)
      expect(await this.table(flow.target, name), name).toEqual(await this.table(flow.source, name));
  }

  private async exceptions() {
    const rows = await this.flow.target.rows(`${this.controlSchema}.ibmqrep_exceptions`);
    return rows
      .sort((a, b) => Number(a.exception_id) - Number(b.exception_id))
      .map(({ reason, is_applied, after_row }) => {
        const after = Object.entries(JSON.parse(after_row ?? '{}')).find(([name]) => /^(word|holder)$/i.test(name));
        return [reason, is_applied, after?.[1]];
      });
  }
}
