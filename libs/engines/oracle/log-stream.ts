import sql from 'sql-template-tag';
import { QrelayError } from '../../model/errors.ts';
import type { Position } from '../../model/position.ts';
import { deferred } from '../../runtime/deferred.ts';
import { pause } from '../../runtime/scope.ts';
import type { LogHandler, LogStream } from '../source.ts';
import { Assembler } from './assembler.ts';
import type { OracleConnection } from './connection.ts';
import type { OracleDatabase } from './database.ts';
import { Delivery } from './delivery.ts';
import { MinedTables } from './mined-tables.ts';
import { CODES, Miner } from './miner.ts';
import { horizonOf, listThreads, type Pass } from './redo-logs.ts';
import { RestartPoints } from './restart-points.ts';
import { positionAfter, positionOf, presentRestartPoint, type RestartPoint, type Scn } from './scn.ts';
import { startPass } from './start-pass.ts';

const POLL_MS = 100;
const SURVEY_MS = 60_000;

export interface StreamOptions {
  from: RestartPoint;
  after: Position;
  markerTableId?: string;
  /** Records what has been released. */
  store?(point: RestartPoint): Promise<void>;
}

/** A table is wanted that was not being mined, and open transactions may have changed it already. */
class NewTables extends Error {}

/** Mines the log pass by pass, each from where the last one ended. */
export class OracleLogStream implements LogStream {
  private readonly outcome = deferred();
  readonly finished = this.outcome.promise;
  private readonly stop = new AbortController();
  private readonly tables: MinedTables;
  private readonly points: RestartPoints;
  private readonly delivery: Delivery;
  private assembler!: Assembler;
  private lobSource?: Promise<OracleConnection>;
  private wanted?: ReadonlySet<string>;
  private delivered: Position;
  /** Every row up to here has been taken in. */
  private mined: Scn = 0n;
  /** Which transactions the database itself had open at some recent time, and how far its clock is from UTC. */
  private survey?: RestartPoint & { at: number; offsetMs: number };

  private constructor(
    private readonly db: OracleDatabase,
    private readonly miner: Miner,
    private readonly handler: LogHandler,
    private readonly options: StreamOptions,
  ) {
    // It may fail before anyone has come to wait for it.
    this.finished.catch(() => {});
    const { from, after, markerTableId, store } = options;
    this.tables = new MinedTables(db);
    this.points = new RestartPoints(from, store);
    this.delivered = after > positionAfter(from.released) ? after : positionAfter(from.released);
    this.delivery = new Delivery(
      handler,
      this.tables,
      markerTableId,
      () => (this.lobSource ??= db.another()),
      this.stop.signal,
    );
  }

  static async open(db: OracleDatabase, handler: LogHandler, options: StreamOptions): Promise<OracleLogStream> {
    return new OracleLogStream(db, await Miner.open(db), handler, options);
  }

  async start(): Promise<void> {
    this.run().catch((error) => this.fail(error));
  }

  release(upTo: Position): void {
    this.points.release(upTo).catch((error) => this.fail(error));
  }

  async close(): Promise<void> {
    this.stop.abort();
    this.outcome.resolve();
    await Promise.allSettled([this.miner.connection.close(), this.lobSource?.then((source) => source.close())]);
  }

  private fail(error: unknown): void {
    this.outcome.reject(error);
    void this.close();
  }

  private async run(): Promise<void> {
    for (;;) {
      const { markerTableId } = this.options;
      this.wanted = this.handler.tableIds();
      await this.tables.choose([...this.wanted, ...(markerTableId ? [markerTableId] : [])]);
      this.assembler = new Assembler(this.tables);
      this.mined = this.points.latest.restart;
      try {
        await this.follow();
      } catch (error) {
        if (!(error instanceof NewTables)) throw error;
      } finally {
        this.assembler.buffer.close();
      }
    }
  }

  private async follow(): Promise<never> {
    const { connection } = this.miner;
    for (let seen = this.mined; ; ) {
      this.checkTables();
      const threads = await listThreads(connection);
      if (horizonOf(threads) <= seen) {
        await this.delivery.breathe(false);
        await pause(POLL_MS, this.stop.signal);
        continue;
      }
      await this.resurvey();
      const pass = await startPass(this.miner, threads, this.mined, this.stop.signal);
      await this.mine(pass);
      seen = pass.upTo;
      // Each pass costs the server a scan of the log, so a busy source is not asked at once either.
      if (!pass.isSealed) await pause(POLL_MS, this.stop.signal);
    }
  }

  private async mine(pass: Pass): Promise<void> {
    let reading = this.mined;
    for await (const rows of this.miner.rows(pass, this.tables.filter)) {
      for (const row of rows) {
        if (row.scn > reading) {
          const pending = this.finish(reading);
          if (pending) await pending;
          reading = row.scn;
        }
        if (row.code === CODES.commit && row.scn <= this.mined)
          throw new QrelayError(`LogMiner gave the commit at SCN ${row.scn} out of order.`);
        this.assembler.add(row);
      }
      await this.delivery.breathe(true);
    }
    await this.miner.end();
    // In an online log, only as far as the last row: LogMiner can pass over redo that is being flushed.
    await this.finish(pass.isSealed ? pass.upTo : reading);
    this.checkTables();
    if (this.mined >= this.survey!.released) this.assembler.buffer.forgetUpTo(this.survey!.restart);
    this.points.note(this.mined, this.assembler.buffer.oldestScn);
    if (positionAfter(this.mined) > this.delivered) {
      this.delivered = positionAfter(this.mined);
      this.handler.reached(this.delivered);
    }
    await this.delivery.breathe(pass.isSealed);
  }

  /** Every row of the SCN has been read. */
  private finish(scn: Scn): Promise<void> | undefined {
    const taken = this.assembler.take();
    this.mined = scn;
    return taken && this.deliver(taken);
  }

  private async deliver({ commits, altered }: NonNullable<ReturnType<Assembler['take']>>): Promise<void> {
    for (const commit of commits) {
      const position = positionOf(commit.scn, commit.xid);
      this.checkTables();
      if (position > this.delivered) {
        const time = Date.parse(`${commit.time.replace(' ', 'T')}Z`) - this.survey!.offsetMs;
        await this.delivery.deliver(commit, time * 1000);
        this.delivered = position;
      }
      commit.changes.free();
    }
    if (altered.length > 0) await this.tables.describe(altered);
  }

  private checkTables(): void {
    this.stop.signal.throwIfAborted();
    const wanted = this.handler.tableIds();
    if (wanted !== this.wanted && !this.tables.covers(wanted)) throw new NewTables();
    this.wanted = wanted;
  }

  /** A survey is kept until reading has passed it. */
  private async resurvey(): Promise<void> {
    const { survey, db } = this;
    if (survey && (Date.now() - survey.at < SURVEY_MS || this.mined < survey.released)) return;
    const [clock] = await db.query(sql`
      SELECT EXTRACT(TIMEZONE_HOUR FROM SYSTIMESTAMP) * 60 + EXTRACT(TIMEZONE_MINUTE FROM SYSTIMESTAMP) AS minutes FROM dual`);
    this.survey = { ...(await presentRestartPoint(db)), at: Date.now(), offsetMs: Number(clock!.minutes) * 60_000 };
  }
}
