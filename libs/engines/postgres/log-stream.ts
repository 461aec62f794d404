import { randomBytes } from 'node:crypto';
import type { Duplex } from 'node:stream';
import pg from 'pg';
import { type Position, START } from '../../model/position.ts';
import { deferred } from '../../runtime/deferred.ts';
import type { LogHandler, LogReaderId, LogStream, ReadOptions } from '../source.ts';
import { closeClient, openClient } from './client.ts';
import type { PgDatabase } from './database.ts';
import { quote } from './dialect.ts';
import { rethrow, translate } from './errors.ts';
import { FrameReader, readCString, readTime } from './frames.ts';
import { lsnAfter } from './lsn.ts';
import { PgOutputDecoder } from './pgoutput.ts';
import { ReadPacer } from './read-pacer.ts';
import { RelationLookup } from './relations.ts';
import { publicationName, slotName } from './slot.ts';

// https://www.postgresql.org/docs/current/protocol-replication.html
const COPY_DATA = 0x64;
const COPY_BOTH = 0x57;
const ERROR = 0x45;
const LOG_DATA = 0x77;
const KEEPALIVE = 0x6b;
const STATUS_UPDATE = 0x72;
const LOG_DATA_HEADER_BYTES = 25;

const STATUS_INTERVAL_MS = 2000;
const BEHIND_MICROS = 200_000;

/** A replication connection. `pg` opens it; the stream is then read straight from the socket, for speed. */
export class PgLogStream implements LogStream {
  private readonly outcome = deferred();
  private readonly started = deferred();
  readonly finished = this.outcome.promise;
  private readonly frames = new FrameReader();
  private readonly socket: Duplex;
  private statusTimer?: NodeJS.Timeout;
  private released?: Position;
  private timedBytes?: Buffer;
  private sentAt = 0;
  /** From then on, the server is never silent unless it is busy. */
  private isAsked = false;
  private waiting = false;
  private closed = false;

  private constructor(
    private readonly client: pg.Client,
    private readonly decoder: PgOutputDecoder,
    private readonly handler: LogHandler,
  ) {
    // It may fail before anyone has come to wait for it.
    this.finished.catch(() => {});
    this.socket = client.connection.stream;
    const pacer = new ReadPacer(this.socket);
    this.socket.removeAllListeners('data');
    this.socket.on('data', (chunk: Buffer) => {
      this.frames.push(chunk);
      this.pump();
      this.waitFor(pacer.afterRead(chunk.length, this.behind && !this.waiting), () => {});
    });
    this.socket.on('close', () => this.fail(translate(new Error('The source closed the replication connection.'))));
  }

  static async open(db: PgDatabase, reader: LogReaderId, { after, aside }: ReadOptions, handler: LogHandler) {
    const own = slotName(reader);
    const slot = aside ? `${own}_${randomBytes(4).toString('hex')}` : own;
    const copy = aside ? `SELECT pg_copy_logical_replication_slot('${own}', '${slot}', true)` : undefined;
    const stream = await PgLogStream.connect(db, reader, handler, copy);
    await stream.startAt(slot, reader, after);
    return stream;
  }

  static async temporary(db: PgDatabase, reader: LogReaderId, handler: LogHandler) {
    const slot = slotName(reader);
    const stream = await PgLogStream.connect(
      db,
      reader,
      handler,
      `SELECT pg_create_logical_replication_slot('${slot}', 'pgoutput', true)`,
    );
    return Object.assign(stream, { start: () => stream.startAt(slot, reader, START) });
  }

  private static async connect(db: PgDatabase, reader: LogReaderId, handler: LogHandler, makeSlot?: string) {
    let stream: PgLogStream | undefined;
    const client = await openClient(db.url, {
      lease: db.lease,
      replication: true,
      isWaiting: (forStatement) => forStatement || stream?.isAsked === true,
    });
    try {
      if (makeSlot) await client.query(makeSlot);
    } catch (error) {
      await closeClient(client);
      rethrow(error);
    }
    stream = new PgLogStream(client, new PgOutputDecoder(slotName(reader), new RelationLookup(db), handler), handler);
    return stream;
  }

  private async startAt(slot: string, reader: LogReaderId, after: Position): Promise<void> {
    // The replication grammar has no escape strings, so quotes are doubled and backslashes left alone.
    const publication = quote(publicationName(reader)).replaceAll("'", "''");
    const options = `proto_version '1', messages 'true', publication_names '${publication}'`;
    (this.client.connection as unknown as { query(text: string): void }).query(
      `START_REPLICATION SLOT ${slot} LOGICAL ${lsnAfter(after)} (${options})`,
    );
    this.isAsked = true;
    await Promise.race([this.started.promise, this.finished]);
    if (!this.closed) this.statusTimer = setInterval(() => this.sendStatus(true), STATUS_INTERVAL_MS);
  }

  release(upTo: Position): void {
    if (this.released !== undefined && upTo <= this.released) return;
    this.released = upTo;
    this.sendStatus();
  }

  async close(): Promise<void> {
    this.closed = true;
    clearInterval(this.statusTimer);
    this.outcome.resolve();
    // Politely if it is flowing, so that the last release arrives.
    if (this.waiting) this.socket.destroy();
    await closeClient(this.client);
  }

  private get behind(): boolean {
    return this.sentAt - this.decoder.commitTime > BEHIND_MICROS;
  }

  private fail(error: unknown): void {
    this.outcome.reject(error);
    void this.close();
  }

  private pump(): void {
    try {
      while (!this.waiting && !this.closed && this.frames.next()) this.waitFor(this.handleFrame(), () => this.pump());
      if (!this.waiting && !this.closed) this.waitFor(this.handler.caughtBreath(this.behind), () => {});
    } catch (error) {
      this.fail(error);
    }
  }

  private waitFor(pending: Promise<void> | undefined, then: () => void): void {
    if (!pending) return;
    this.waiting = true;
    this.socket.pause();
    pending.then(
      () => {
        this.waiting = false;
        this.socket.resume();
        then();
      },
      (error) => this.fail(error),
    );
  }

  private handleFrame(): Promise<void> | undefined {
    const { type, bytes, start, end } = this.frames;
    if (type === COPY_DATA && bytes[start] === LOG_DATA) {
      // Once for each read is enough. Both times are the server's, so the clocks need not agree.
      if (bytes !== this.timedBytes) {
        this.timedBytes = bytes;
        this.sentAt = readTime(bytes, start + 17);
      }
      return this.decoder.decode(bytes, start + LOG_DATA_HEADER_BYTES, end);
    }
    if (type === COPY_DATA && bytes[start] === KEEPALIVE) {
      if (!this.decoder.inTransaction) {
        this.sentAt = 0;
        this.handler.reached(bytes.readBigUInt64BE(start + 1) - 1n);
      }
      if (bytes[start + 17] === 1) this.sendStatus();
    } else if (type === COPY_BOTH) this.started.resolve();
    else if (type === ERROR) throw translate(parseError(bytes, start));
    return undefined;
  }

  /** Also sent while reading is held up, or the server would take the silence for a dead reader. */
  private sendStatus(wantsReply = false): void {
    if (this.closed) return;
    const message = Buffer.alloc(39);
    message[0] = COPY_DATA;
    message.writeUInt32BE(38, 1);
    message[5] = STATUS_UPDATE;
    // Zero stands for "no news", and releases nothing.
    const lsn = this.released === undefined ? 0n : this.released + 1n;
    for (const at of [6, 14, 22]) message.writeBigUInt64BE(lsn, at);
    message[38] = Number(wantsReply && !this.waiting);
    this.socket.write(message);
  }
}

function parseError(bytes: Buffer, start: number): pg.DatabaseError {
  const fields = new Map<string, string>();
  for (let at = start; bytes[at] !== 0; ) {
    const [field, next] = readCString(bytes, at);
    fields.set(field[0]!, field.slice(1));
    at = next;
  }
  const error = new pg.DatabaseError(fields.get('M') ?? '', 0, 'error');
  return Object.assign(error, { code: fields.get('C'), detail: fields.get('D') });
}
