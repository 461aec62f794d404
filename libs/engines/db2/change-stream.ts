import pTimeout from 'p-timeout';
import { INSERT } from '../../model/change.ts';
import { QrelayError } from '../../model/errors.ts';
import { type Position, START } from '../../model/position.ts';
import { deferred } from '../../runtime/deferred.ts';
import { pause } from '../../runtime/scope.ts';
import { NEW_IMAGE, OLD_IMAGE } from '../../wire/row-images.ts';
import { ImageWriter } from '../common/image-writer.ts';
import { MarkerTable } from '../common/marker-table.ts';
import { MARKERS } from '../markers.ts';
import type { LogHandler, LogStream } from '../source.ts';
import type { CaptureProgram } from './capture-program.ts';
import { type ChangeRow, ChangeTable } from './change-table.ts';
import type { Db2Connection } from './connection.ts';
import { mergeChanges } from './merge.ts';
import { type Claim, driftOf, type Layout, MARKERS_ID, type Registration, readLayouts } from './registrations.ts';
import { WITNESS_GONE, type Witnesses } from './witnesses.ts';

const POLL_MS = 100;
const RELEASE_MS = 2000;
const GOODBYE_MS = 1000;
const ASK_WITNESSES_MS = 60_000;
const BREATH_BYTES = 256 * 1024;

export const changesLost = () =>
  new QrelayError(
    "Db2's Capture program has discarded changes that had not been read, by a cold start or by its retention limit.",
    'To start over, run `qrelay teardown`, then `qrelay setup --replace-rows`.',
  );

/** What a stream reads, and what becomes of the changes that it is done with. */
export interface Subscriber {
  /** Throws if changes after the position are gone. */
  tables(position: Position): Promise<{ registration: Registration; claim: Claim }[]>;
  /** Returns how far it has released. */
  release(upTo: Position): Promise<Position>;
}

/** Polls the change-data tables, each round up to where Capture had got when the round began. */
export class ChangeStream implements LogStream {
  private readonly outcome = deferred();
  readonly finished = this.outcome.promise;
  private readonly closing = new AbortController();
  private running?: Promise<void>;
  private readonly out = new ImageWriter();
  private known = new Map<
    string,
    {
      layout: Layout;
      table?: ChangeTable;
      reported?: string;
      isSound?: boolean;
      follow?: ReturnType<Witnesses['follow']>;
    }
  >();
  /** Why tables' changes are no longer all there, until a transaction comes to tell it in. */
  private readonly drifts = new Map<string, string>();
  private wanted = START;
  private released = START;
  private releasedAt = 0;
  private askedAt = 0;
  /** The tables that were found emptied in this round. */
  private emptied: string[] = [];

  constructor(
    private readonly connection: Db2Connection,
    private readonly capture: CaptureProgram,
    private readonly subscriber: Subscriber,
    private readonly handler: LogHandler,
    private position: Position,
    private readonly witnesses?: Witnesses,
  ) {
    // It may fail before anyone has come to wait for it.
    this.finished.catch(() => {});
  }

  async start(): Promise<void> {
    this.running = this.run().catch((error) => {
      this.outcome.reject(error);
      return this.connection.close();
    });
  }

  release(upTo: Position): void {
    if (upTo > this.wanted) this.wanted = upTo;
  }

  async close(): Promise<void> {
    this.closing.abort();
    this.outcome.resolve();
    // Politely if it can, so that the last release arrives.
    await pTimeout(Promise.resolve(this.running), { milliseconds: GOODBYE_MS, message: false });
    await this.connection.close();
  }

  private async run(): Promise<void> {
    const { signal } = this.closing;
    while (!signal.aborted) {
      const upTo = await this.capture.progress();
      if (upTo > this.position) await this.round(upTo);
      if (signal.aborted) break;
      this.handler.reached(this.position);
      await this.breathe(false);
      await pause(POLL_MS, signal);
    }
    await this.storeRelease();
  }

  private async round(upTo: Position): Promise<void> {
    const { connection, handler, closing } = this;
    const tables = await this.changedTables();
    if (this.askedAt === 0) await this.witnesses?.choose(this.soundLayouts());
    const verify = async () => void (await this.subscriber.tables(this.position));
    let open: Position | undefined;
    let bytes = 0;
    for await (const [table, row] of mergeChanges(connection, tables, { after: this.position, upTo }, verify)) {
      if (closing.signal.aborted) return;
      if (row.commit !== open) {
        if (open !== undefined) await this.commit(open);
        open = row.commit;
        handler.begin({ position: open, commitTime: row.commitTime, id: row.transactionId, user: row.user });
        this.reportDrifts();
      }
      bytes += await this.deliver(table, row);
      if (bytes < BREATH_BYTES) continue;
      bytes = 0;
      await this.breathe(true);
    }
    if (closing.signal.aborted) return;
    if (open !== undefined) await this.commit(open);
    this.position = upTo;
    for (const id of this.emptied.splice(0)) this.witnesses!.dismiss(id);
    await this.witnesses?.choose(
      this.soundLayouts().filter(({ source }) => tables.some((table) => table.source.id === source!.id)),
    );
    await this.witnesses?.store();
  }

  private soundLayouts(): Layout[] {
    return [...this.known].flatMap(([id, { layout, isSound }]) => (isSound && id !== MARKERS_ID ? layout : []));
  }

  /** At a marker that someone waits for, and now and then at any other. */
  private async askWitnesses(marker: string): Promise<void> {
    if (!this.witnesses || (marker !== MARKERS.wait && Date.now() - this.askedAt < ASK_WITNESSES_MS)) return;
    this.askedAt = Date.now();
    const layouts = this.soundLayouts().filter(
      ({ source }) => this.handler.tableIds().has(source!.id) && !this.emptied.includes(source!.id),
    );
    const gone = await this.witnesses.findGone(layouts, this.position);
    if (gone.length > 0) this.handler.unlogged(gone, WITNESS_GONE);
    this.emptied.push(...gone);
    await this.witnesses.choose(layouts);
  }

  private async changedTables(): Promise<ChangeTable[]> {
    const claimed = await this.subscriber.tables(this.position);
    const earlier = this.known;
    const isKnown = ({ registration, claim }: (typeof claimed)[number]) =>
      earlier.get(claim.tableId)?.layout.registration.version === registration.version;
    const fresh = await readLayouts(
      this.capture,
      claimed.filter((one) => !isKnown(one)).map(({ registration }) => registration),
    );
    this.known = new Map();
    this.drifts.clear();
    return claimed.flatMap((one) => {
      const { registration, claim } = one;
      const known = isKnown(one) ? earlier.get(claim.tableId)! : { layout: fresh.shift()! };
      this.known.set(claim.tableId, known);
      const drift = driftOf({ ...known.layout, registration }, claim, claim.tableId);
      if (drift && claim.tableId === MARKERS_ID) throw changesLost();
      known.isSound = !drift;
      if (drift) this.drifts.set(claim.tableId, drift);
      else known.reported = undefined;
      if (drift || registration.newest <= this.position) return [];
      known.table ??= new ChangeTable(this.capture, known.layout.source!, registration.changes, registration.prefix!);
      return known.table;
    });
  }

  private reportDrifts(): void {
    for (const [id, drift] of this.drifts) {
      const known = this.known.get(id)!;
      if (known.reported === drift || !this.handler.tableIds().has(id)) continue;
      known.reported = drift;
      this.handler.unlogged([id], drift);
    }
    this.drifts.clear();
  }

  /** Returns about how many bytes it has handed over. */
  private async deliver(table: ChangeTable, row: ChangeRow): Promise<number> {
    const { out, handler } = this;
    if (table === this.known.get(MARKERS_ID)?.table) {
      const [id, body] = table.images(row).after ?? [];
      const marker = row.operation === INSERT ? MarkerTable.markerOf(id, body) : undefined;
      if (marker !== undefined) handler.marker(marker);
      if (marker !== undefined) await this.askWitnesses(marker);
      return 100;
    }
    const { before, after } = table.images(row);
    const known = this.known.get(table.source.id)!;
    known.follow ??= this.witnesses?.follow(known.layout);
    if (before) known.follow?.(before, after);
    if (!handler.tableIds().has(table.source.id)) return 100;
    if (after) await table.addLobs(this.connection, row, before, after);
    out.drop();
    if (before) out.image(OLD_IMAGE, before);
    if (after) out.image(NEW_IMAGE, after);
    handler.change(row.operation, table.relation, out.bytes, 0, out.length);
    return out.length;
  }

  private async commit(position: Position): Promise<void> {
    await this.handler.commit();
    this.position = position;
  }

  private async breathe(behind: boolean): Promise<void> {
    await this.handler.caughtBreath(behind);
    if (Date.now() - this.releasedAt >= RELEASE_MS) await this.storeRelease();
  }

  private async storeRelease(): Promise<void> {
    if (this.wanted <= this.released) return;
    this.releasedAt = Date.now();
    await this.witnesses?.store();
    this.released = await this.subscriber.release(this.wanted);
  }
}
