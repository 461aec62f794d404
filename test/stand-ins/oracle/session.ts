import type { H2Connection } from '../h2/client.js';
import { adaptStatement, EMPTY_CLOB, inlineViews, OraError, refuseForeignSql } from './adapt.ts';
import { define } from './definitions.ts';
import { flashback } from './flashback.ts';
import { Packages } from './packages.ts';
import { bare } from './redo.ts';
import { type Change, redoOf } from './redo-text.ts';
import type { OracleStandIn } from './server.ts';

export interface Call {
  sql: string;
  /** A list of values for each execution. */
  rows?: unknown[][];
  types?: string[];
  autoCommit?: boolean;
}

const RESULT_TYPES: [RegExp, string][] = [
  [/INT|NUMERIC|DECIMAL|DECFLOAT/, 'NUMBER'],
  [/^BINARY/, 'RAW'],
  [/REAL/, 'BINARY_FLOAT'],
  [/DOUBLE/, 'BINARY_DOUBLE'],
  [/^TIMESTAMP$/, 'TIMESTAMP'],
  [/./, 'VARCHAR'],
];
const BIND_LIMITS = { VARCHAR: 4000, NVARCHAR: 6000, RAW: 2000 };

/** One Oracle session: an H2 connection, and the redo of what it does. */
export class Session {
  module: string | null = null;
  action: string | null = null;
  /** When its last call ended. Undefined during one. */
  idleSince? = Date.now();
  transaction?: { xid: string; start: bigint; changes: Change[]; savepoints: Map<string, number> };
  readonly packages = new Packages(this);
  onKill = () => {};

  /** Only the product's sessions are `strict`: held to what Oracle 19 accepts. */
  constructor(
    readonly server: OracleStandIn,
    readonly h2: H2Connection,
    readonly sid: number,
    readonly thread: number,
    private readonly strict: boolean,
  ) {}

  async run(sql: string): Promise<(string | Buffer | null)[][]> {
    return (await this.execute({ sql })).rows;
  }

  async execute({ sql: text, rows = [[]], types = [], autoCommit }: Call) {
    const sql = text.trim();
    for (const row of rows) {
      if (types.some((type, i) => type in BIND_LIMITS && row[i] && Buffer.byteLength(row[i]) > BIND_LIMITS[type]))
        throw new OraError(1461, 'can bind a LONG value only for insert into a LONG column');
    }
    if (/^(BEGIN|ALTER (SESSION|SYSTEM))\b/.test(sql)) return this.packages.run(sql, rows[0]);
    if (this.strict) refuseForeignSql(sql, (code) => this.server.lobColumnsIn(code));
    if (/^(CREATE|ALTER|DROP|TRUNCATE)\b/i.test(sql)) return define(this, sql);
    const bound = rows.map((row) => row.map((value) => (value?.length === 0 ? null : value)));
    if (/^SELECT\b/i.test(sql)) return this.query(sql, bound[0]);
    const [, undo, savepoint] = /^(ROLLBACK TO )?SAVEPOINT (\w+)/i.exec(sql) ?? [];
    if (savepoint) {
      await this.h2.execute(sql);
      if (undo) this.undo(this.begin().savepoints.get(savepoint));
      else this.begin().savepoints.set(savepoint, this.transaction.changes.length);
      return { count: 0 };
    }
    const count = await this.change(
      adaptStatement(sql.replace("SYS_CONTEXT('USERENV', 'SESSIONID')", `'${this.sid}'`)),
      bound,
    );
    if (autoCommit) await this.commit();
    return { count };
  }

  commit(): Promise<void> {
    return this.server.commitTogether([this]);
  }

  async rollback(): Promise<void> {
    await this.h2.execute('ROLLBACK');
    this.abandon();
  }

  async close(): Promise<void> {
    await this.h2.close();
    this.abandon();
    this.server.sessions.delete(this);
  }

  begin() {
    if (!this.transaction) {
      this.transaction = {
        xid: this.server.nextXid(),
        start: this.server.redo.scn,
        changes: [],
        savepoints: new Map(),
      };
      this.log({ text: bare(6, 'set transaction read write;') });
    }
    return this.transaction;
  }

  log(record): void {
    this.server.redo.write(this.thread, { xid: this.transaction.xid, user: this.server.user, ...record });
  }

  private abandon(): void {
    if (!this.transaction) return;
    this.undo(0);
    this.log({ text: bare(36, 'rollback;'), isUndo: true });
    this.server.redo.advance();
    this.transaction = undefined;
  }

  private undo(keep: number): void {
    for (const change of this.transaction.changes.splice(keep).reverse())
      this.log({ table: change.table, isUndo: true, text: () => redoOf(change, true) });
  }

  /** The executions before one that fails stay in effect, as in Oracle. */
  private async change(sql: string, rows: unknown[][]): Promise<number> {
    const [outcomes, taken] = await Promise.all([
      this.h2.batch(sql, rows).catch((error) => [error]),
      this.h2.execute('CALL TAKE_CHANGES()'),
    ]);
    const count = outcomes.reduce((total, outcome) => total + (typeof outcome === 'number' ? outcome : 0), 0);
    const kept = (this.transaction?.changes.length ?? 0) + count;
    for (const [id, before, after] of JSON.parse(taken.rows[0][0])) {
      const table = this.server.dictionary.tables.get(id);
      const change = { table, columns: table.columns, wholeRows: table.logsWholeRows, before, after };
      this.begin().changes.push(change);
      this.log({ table, text: () => redoOf(change, false) });
    }
    const failure = outcomes.at(-1);
    if (!(failure instanceof Error)) return count;
    if (this.transaction) this.undo(kept);
    throw failure;
  }

  private async query(sql: string, values: unknown[]) {
    const { server } = this;
    if (/\b(all|dba)_[a-z]/i.test(sql)) await server.inTurn(() => server.dictionary.refresh());
    if (/v\$logmnr_contents/i.test(sql)) this.packages.requireMining();
    if (/v\$thread/i.test(sql)) server.redo.polls++;
    const past = await flashback(server, sql);
    const inlined = await server.inTurn(() =>
      inlineViews(adaptStatement(server.describeSession(past)), { ...server.views, ...this.packages.views }),
    );
    const { columns, rows } = await this.h2.execute(inlined, values);
    const typed = columns.map(({ name, type }) => ({
      name,
      type: RESULT_TYPES.find(([pattern]) => pattern.test(type))[1],
    }));
    return { columns: typed, rows: rows.map((row) => row.map((value, i) => toWire(typed[i].type, value))) };
  }
}

/** As the driver's network layer gives it: an empty LOB is NULL. */
function toWire(type: string, value: string | Buffer | null) {
  if (value === null || value === EMPTY_CLOB || value.length === 0) return null;
  if (type.startsWith('BINARY_')) return type === 'BINARY_FLOAT' ? Math.fround(Number(value)) : Number(value);
  return type === 'NUMBER' ? plain(value as string) : value;
}

function plain(number: string): string {
  const [, sign, whole, fraction = '', exponent = 0] = /^(-?)(\d+)(?:\.(\d+))?(?:E(.*))?$/.exec(number);
  const point = whole.length + Number(exponent);
  const digits = (whole + fraction).padEnd(point, '0');
  const text = point > 0 ? `${digits.slice(0, point)}.${digits.slice(point)}` : `0.${'0'.repeat(-point)}${digits}`;
  return sign + text.replace(/0*$/, '').replace(/\.$/, '');
}
