import { DELETE, INSERT, UPDATE } from '../../model/change.ts';
import { keyOf } from '../../model/table.ts';
import type { Micros } from '../../model/time.ts';
import { NEW_IMAGE, OLD_IMAGE } from '../../wire/row-images.ts';
import { ImageWriter } from '../common/image-writer.ts';
import { MarkerTable } from '../common/marker-table.ts';
import type { LogHandler } from '../source.ts';
import type { Commit } from './assembler.ts';
import type { OracleConnection } from './connection.ts';
import { fetchLobs } from './lobs.ts';
import type { MinedTable, MinedTables } from './mined-tables.ts';
import { parseRedo, UnreadableRedo } from './redo-parser.ts';
import type { Row, RowChange } from './redo-rows.ts';
import { positionOf } from './scn.ts';
import type { BufferedChange } from './transaction-buffer.ts';
import { isLob } from './types.ts';

/** Within a transaction, the handler may hold reading up after this much. */
const BREATH_BYTES = 256 * 1024;

/** Hands committed transactions to the handler. */
export class Delivery {
  private readonly images = new ImageWriter();
  private bytesSinceBreath = 0;
  /** The row whose LOBs the last change brought. The writes that fill them in need no change of their own. */
  private fetched?: string;

  /** `lobSource` connects when first asked. */
  constructor(
    private readonly handler: LogHandler,
    private readonly tables: MinedTables,
    private readonly markerTableId: string | undefined,
    private readonly lobSource: () => Promise<OracleConnection>,
    private readonly signal: AbortSignal,
  ) {}

  async deliver(commit: Commit, commitTime: Micros): Promise<void> {
    const { handler } = this;
    const unlogged = new Set<string>();
    handler.begin({
      position: positionOf(commit.scn, commit.xid),
      commitTime,
      id: commit.xid,
      user: commit.changes.user,
    });
    this.fetched = undefined;
    for (const change of commit.changes) {
      if (unlogged.has(change.tableId)) continue;
      try {
        const pending = this.change(change, commit);
        if (pending) await pending;
      } catch (error) {
        if (!(error instanceof UnreadableRedo) || change.tableId === this.markerTableId) throw error;
        unlogged.add(change.tableId);
        handler.unlogged([change.tableId], `a change at SCN ${commit.scn} could not be captured: ${error.message}`);
      }
      if (this.bytesSinceBreath > BREATH_BYTES) await this.breathe(true);
    }
    this.signal.throwIfAborted();
    await handler.commit();
  }

  async breathe(behind: boolean): Promise<void> {
    this.bytesSinceBreath = 0;
    this.signal.throwIfAborted();
    await this.handler.caughtBreath(behind);
    this.signal.throwIfAborted();
  }

  private change({ action, tableId, text }: BufferedChange, commit: Commit): Promise<void> | void {
    const { handler } = this;
    const mined = this.tables.get(tableId);
    if (tableId === this.markerTableId) return action === 'insert' ? this.marker(mined!, text) : undefined;
    if (!handler.tableIds().has(tableId)) return;
    if (action === 'unlogged' || !mined) throw new UnreadableRedo(mined ? text : 'the table was dropped');
    if (action === 'altered') return handler.altered?.(tableId, JSON.parse(text));
    if (action === 'truncate') return handler.truncate([mined.relation], new Set([tableId]));

    const change = mined.rows.read(parseRedo(text), commit.scn > mined.knownFrom);
    const { before, after } = change;
    const missing = mined.rows.columns.find((column, i) => !isLob(column) && (before ?? after)![i] === undefined);
    if (missing) throw new UnreadableRedo(`the log lacks the value of ${missing.name}`);
    if (after && mined.rows.columns.some(isLob)) return this.withLobs(mined, change, after, commit);
    this.fetched = undefined;
    this.send(mined, change);
  }

  private async withLobs(mined: MinedTable, change: RowChange, after: Row, { scn }: Commit): Promise<void> {
    const { columns } = mined.rows;
    const key = keyOf(mined.table);
    const identify = (row: Row) =>
      JSON.stringify([mined.table.id, row.filter((_, i) => key.includes(columns[i]!.name))]);
    const row = identify(after);
    const isLobWrite = change.before !== undefined && change.setsOnlyLobs;
    if (isLobWrite && row === this.fetched) return;
    // Its LOBs could not be found under a key that it lost within the transaction.
    const isMoved = change.before !== undefined && identify(change.before) !== row;
    const needsLobs = change.setsLob || isMoved;
    this.fetched = needsLobs ? row : undefined;
    if (needsLobs && !(await fetchLobs(await this.lobSource(), mined, after, scn))) {
      // The transaction goes on to delete the row, or to move it.
      if (isLobWrite) return;
      for (const [i, { kind }] of change.before ? [] : columns.entries())
        if (after[i] === undefined) after[i] = kind === 'binary' ? '\\x' : '';
    }
    this.signal.throwIfAborted();
    this.send(mined, change);
  }

  private send({ relation }: MinedTable, { before, after }: RowChange): void {
    const { images } = this;
    images.drop();
    if (before) images.image(OLD_IMAGE, before);
    if (after) images.image(NEW_IMAGE, after);
    this.bytesSinceBreath += images.length;
    this.handler.change(!before ? INSERT : after ? UPDATE : DELETE, relation, images.bytes, 0, images.length);
  }

  private marker({ rows }: MinedTable, redo: string): void {
    const [id, body] = rows.read(parseRedo(redo), true).after!;
    const text = MarkerTable.markerOf(id, body);
    if (text !== undefined) this.handler.marker(text);
  }
}
