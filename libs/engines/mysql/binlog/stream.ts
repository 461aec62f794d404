import type { Duplex } from 'node:stream';
import Denque from 'denque';
import sql from 'sql-template-tag';
import type { Position } from '../../../model/position.ts';
import { deferred } from '../../../runtime/deferred.ts';
import { DatabaseError } from '../../engine.ts';
import type { LogHandler, LogStream } from '../../source.ts';
import { MyConnection } from '../connection.ts';
import type { MyDatabase } from '../database.ts';
import { joinLease } from '../locks.ts';
import { currentPoint, type LogPoint } from '../log-point.ts';
import { BinlogDecoder } from './decoder.ts';
import { startDump } from './dump.ts';
import { Numbering } from './numbering.ts';

/** The server sends a heartbeat every two seconds, though not while it looks for where to start. */
const SILENCE_MS = 30_000;
/** MariaDB logs whole seconds. */
const BEHIND_MS = 1500;

export interface StreamOptions {
  from: LogPoint;
  /** Transactions up to here are passed over. */
  after: Position;
  markerTableId?: string;
  /** Makes the point the one that later readers start from. */
  store?(point: LogPoint): Promise<void>;
}

export class BinlogStream implements LogStream {
  private readonly outcome = deferred();
  readonly finished = this.outcome.promise;
  private readonly events = new Denque<Buffer>();
  private decoder?: BinlogDecoder;
  private socket?: Duplex;
  private silence?: NodeJS.Timeout;
  /** How far the server's clock is ahead of ours. */
  private skewMs = 0;
  private waiting = false;
  private closed = false;

  constructor(
    private readonly db: MyDatabase,
    private readonly options: StreamOptions,
    private readonly handler: LogHandler,
  ) {
    // It may fail before anyone has come to wait for it.
    this.finished.catch(() => {});
  }

  async start(): Promise<void> {
    const { db, handler } = this;
    const { from, after, markerTableId } = this.options;
    const connection = await MyConnection.open(db.url);
    try {
      await joinLease(connection, db.lease);
      const { server } = await currentPoint(connection, db.version);
      const [clock] = await connection.query(sql`SELECT UNIX_TIMESTAMP(NOW(3)) AS seconds`);
      this.skewMs = 1000 * Number(clock!.seconds) - Date.now();
      this.decoder = new BinlogDecoder(db, new Numbering(from, server), after, markerTableId, handler);
      this.socket = await startDump(connection, from, {
        event: (event) => void this.events.push(event),
        failed: this.fail,
      });
    } catch (error) {
      await connection.close();
      throw error;
    }
    const lost = (what: string) => () => this.fail(new DatabaseError(`The source ${what}.`, '08006', true));
    this.silence = setTimeout(() => (this.waiting ? this.silence!.refresh() : lost('has gone silent')()), SILENCE_MS);
    // After the driver's own listener, which has cut the chunk into events by then.
    this.socket.on('data', this.pump).on('close', lost('closed the replication connection'));
    if (this.closed) await this.close();
  }

  release(upTo: Position): void {
    const point = this.decoder?.points.take(upTo);
    if (point) this.options.store?.(point).catch(this.fail);
  }

  async close(): Promise<void> {
    this.closed = true;
    clearTimeout(this.silence);
    this.outcome.resolve();
    this.socket?.destroy();
    if (!this.waiting) this.decoder?.close();
  }

  private readonly fail = (error: unknown): void => {
    this.outcome.reject(error);
    void this.close();
  };

  private readonly pump = (): void => {
    const { events } = this;
    const decoder = this.decoder!;
    if (this.closed || this.waiting) return;
    this.silence!.refresh();
    try {
      while (!events.isEmpty() && !this.closed) if (this.waitFor(decoder.decode(events.shift()!))) return;
      const ageMs = Date.now() + this.skewMs - (decoder.transaction?.commitTime ?? 0) / 1000;
      if (!this.waitFor(this.handler.caughtBreath(ageMs > BEHIND_MS))) this.socket!.resume();
    } catch (error) {
      this.fail(error);
    }
  };

  private waitFor(pending: Promise<void> | undefined): boolean {
    if (!pending) return false;
    this.waiting = true;
    this.socket!.pause();
    void pending.catch(this.fail).then(() => {
      this.waiting = false;
      if (this.closed) this.decoder!.close();
      else this.pump();
    });
    return true;
  }
}
