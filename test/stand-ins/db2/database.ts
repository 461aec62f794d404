import { promisify } from 'node:util';
import Big from 'big.js';
import pLimit from 'p-limit';
import type { SuiteDatabase } from '../../conformance/driver.ts';

const FETCH_ARRAY = 3;

/** Db2 writes .5 for a half, and a DECFLOAT may have an exponent. */
const plainly = (number: string) =>
  number.includes('E') ? new Big(number).toFixed() : number.replace(/^(-?)\./, '$10.');

/** A database of Db2 as a test sees it, through ibm_db or its stand-in, and with none of the product's code. */
export class Db2TestDatabase implements SuiteDatabase {
  private readonly inTurn = pLimit(1);

  constructor(
    private readonly connection,
    readonly url: string,
    private readonly schema: string,
    readonly env: Record<string, string>,
    private readonly dispose: () => Promise<unknown>,
  ) {}

  static connect(driver, url: string) {
    const { hostname, port, pathname, username, password } = new URL(url);
    return driver.open(
      `DATABASE=${pathname.slice(1)};HOSTNAME=${hostname};PORT=${port};PROTOCOL=TCPIP;UID=${username};PWD=${decodeURIComponent(password)}`,
    );
  }

  define(...statements: string[]): Promise<void> {
    return this.inTurn(async () => {
      for (const statement of statements) await this.execute(statement);
    });
  }

  transaction(statements: string[], end = 'COMMIT'): Promise<void> {
    return this.inTurn(async () => {
      await this.connection.beginTransaction();
      for (const statement of statements)
        await this.execute(statement.replace(/^SAVEPOINT \w+$/, '$& ON ROLLBACK RETAIN CURSORS'));
      await (end === 'COMMIT' ? this.connection.commitTransaction() : this.connection.rollbackTransaction());
    });
  }

  query(text: string): Promise<Record<string, string | null>[]> {
    return this.inTurn(async () => {
      const statement = await this.connection.prepare(text);
      const result = await statement.execute([]);
      const names = result.getColumnNamesSync().map((name) => name.toLowerCase());
      const show = (cell) => (Buffer.isBuffer(cell) ? `\\x${cell.toString('hex')}` : (cell?.toString() ?? null));
      const rows = [];
      for (
        let row = result.fetchSync({ fetchMode: FETCH_ARRAY });
        row;
        row = result.fetchSync({ fetchMode: FETCH_ARRAY })
      )
        rows.push(Object.fromEntries(row.map((cell, i) => [names[i], show(cell)])));
      statement.closeSync();
      return rows;
    });
  }

  /** A name in quotes keeps its case. */
  async rows(table: string) {
    const exact = (name: string) => (name.startsWith('"') ? name.slice(1, -1) : name.toUpperCase());
    const [name, schema = this.schema] = table.split('.').map(exact).reverse();
    const columns = await this.query(
      `SELECT COLNAME, TYPENAME FROM SYSCAT.COLUMNS WHERE TABSCHEMA = '${schema}' AND TABNAME = '${name}' ORDER BY COLNO`,
    );
    const read = ({ colname, typename }) => {
      if (typename === 'BOOLEAN') return `CAST("${colname}" AS INTEGER) AS "${colname}"`;
      return typename.startsWith('DEC') ? `CAST("${colname}" AS VARCHAR(64)) AS "${colname}"` : `"${colname}"`;
    };
    const rows = await this.query(`SELECT ${columns.map(read).join(', ')} FROM "${schema}"."${name}"`);
    for (const { colname } of columns.filter(({ typename }) => typename.startsWith('DEC')))
      for (const row of rows) row[colname.toLowerCase()] &&= plainly(row[colname.toLowerCase()]);
    return rows;
  }

  async hasTables(schema: string): Promise<boolean> {
    return (
      (await this.query(`SELECT TABNAME FROM SYSCAT.TABLES WHERE TABSCHEMA = '${schema.toUpperCase()}'`)).length > 0
    );
  }

  async drop(): Promise<void> {
    await this.dispose();
    await this.connection.close();
  }

  private async execute(text: string): Promise<void> {
    const statement = await this.connection.prepare(text);
    await promisify(statement.executeNonQuery.bind(statement))([]).catch((error) => {
      if (!error.sqlstate?.startsWith('01')) throw error;
    });
    statement.closeSync();
  }
}
