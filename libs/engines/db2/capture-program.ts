import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import sql, { raw, type Sql } from 'sql-template-tag';
import { QrelayError } from '../../model/errors.ts';
import { formatPosition, type Position, START } from '../../model/position.ts';
import type { SqlSession } from '../engine.ts';
import { qualified } from './dialect.ts';

/** Stands in IBM's tables wherever a row is qrelay's. */
export const OURS = 'QRELAY';
/** Four times Capture's default commit interval. */
const PATIENCE_SECONDS = 120;
const LONGEST_POLL_MS = 500;
const SEQUENCE_BYTES = 16;

/** A position is a commit's log sequence number, as Capture writes it. */
export const sequence = (position: Position) => `X'${formatPosition(position)}'`;

export function positionOf(bytes: unknown): Position | undefined {
  if (!Buffer.isBuffer(bytes)) return undefined;
  if (bytes.every((byte) => byte === 0)) return START;
  if (bytes.length === SEQUENCE_BYTES) return BigInt(`0x${bytes.toString('hex')}`);
  throw new QrelayError(
    `The Capture program writes log sequence numbers of ${bytes.length} bytes.`,
    "Set COMPATIBILITY in IBMSNAP_CAPPARMS to '1001' or later, and restart it.",
  );
}

/** IBM's log reader, asncap, which is spoken to through its control tables. */
export class CaptureProgram {
  constructor(
    readonly session: SqlSession,
    readonly schema: string,
  ) {}

  through(session: SqlSession): CaptureProgram {
    return new CaptureProgram(session, this.schema);
  }

  /** One of its tables, without the IBMSNAP_ in front. */
  name(table: string): string {
    return qualified({ schema: this.schema, name: `IBMSNAP_${table}` });
  }

  table(table: string): Sql {
    return raw(this.name(table));
  }

  async isInstalled(): Promise<boolean> {
    const found = await this.session.query(
      sql`SELECT TABNAME FROM SYSCAT.TABLES WHERE TABSCHEMA = ${this.schema} AND TABNAME = 'IBMSNAP_REGISTER'`,
    );
    return found.length > 0;
  }

  get howToStart(): string {
    return `On the Db2 server, run: asncap capture_server=DATABASE capture_schema=${this.schema} commit_interval=1 sleep_interval=1`;
  }

  /** Every transaction up to here is in the change-data tables, whole. */
  async progress(): Promise<Position> {
    const [row] = await this.session.query(sql`
      SELECT MAX(CASE WHEN GLOBAL_RECORD = 'Y' THEN SYNCHPOINT END) AS scanned, MAX(CD_NEW_SYNCHPOINT) AS written
        FROM ${this.table('REGISTER')}`);
    const [scanned = START, written = START] = [positionOf(row!.scanned), positionOf(row!.written)];
    return scanned > written ? scanned : written;
  }

  /**
   * The position of this moment, once Capture has got that far. No SQL tells it, but Capture writes it into a user's
   * signal. `next` commits right after the signal, without waiting for the answer.
   */
  async now(next?: () => Promise<void>): Promise<Position> {
    const signals = this.table('SIGNAL');
    const token = randomUUID();
    await this.session.execute(sql`
      INSERT INTO ${signals} (SIGNAL_TYPE, SIGNAL_SUBTYPE, SIGNAL_INPUT_IN, SIGNAL_STATE) VALUES ('USER', ${OURS}, ${token}, 'P')`);
    await next?.();
    const ours = sql`FROM ${signals} WHERE SIGNAL_INPUT_IN = ${token}`;
    const position = await this.until('answered a signal', async () => {
      const [row] = await this.session.query(sql`SELECT SIGNAL_LSN ${ours} AND SIGNAL_STATE <> 'P'`);
      return positionOf(row?.signal_lsn);
    });
    await this.session.execute(sql`DELETE ${ours}`);
    return position;
  }

  async until<T>(what: string, check: () => Promise<T | undefined>): Promise<T> {
    const started = Date.now();
    for (let waited = 0; waited < PATIENCE_SECONDS * 1000; waited = Date.now() - started) {
      await setTimeout(Math.min(20 + waited / 4, LONGEST_POLL_MS));
      const result = await check();
      if (result !== undefined) return result;
    }
    throw new QrelayError(
      `Db2's Capture program has not ${what} in ${PATIENCE_SECONDS} seconds: it is stopped, or far behind.`,
      `See ${this.schema}.IBMSNAP_CAPTRACE. ${this.howToStart}`,
    );
  }
}
