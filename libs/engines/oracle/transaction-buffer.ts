import { type Body, Spool } from '../../runtime/spool.ts';
import type { Scn } from './scn.ts';

const BLOCK_CHARACTERS = 64 * 1024;
const CHANGE_OVERHEAD = 64;

/** `lob` changes nothing but LOBs. The text of `unlogged` is the reason, and that of `altered` its hints as JSON. */
export type Action = 'insert' | 'update' | 'delete' | 'lob' | 'truncate' | 'altered' | 'unlogged';

export interface BufferedChange {
  action: Action;
  tableId: string;
  rowId: string;
  text: string;
}

const INVERSE: Partial<Record<Action, Action>> = { insert: 'delete', delete: 'insert', update: 'update' };

/** LogMiner has no ROWID yet for a row that waits for its LOBs, and none at all for an index-organized table. */
const isPlaceholder = (rowId: string) => rowId === '' || rowId.endsWith('AAAAAAAAAAAA');
const weightOf = (change: BufferedChange) => change.text.length + CHANGE_OVERHEAD;

/** One open transaction's changes: the newest as they are, and the rest in blocks that may lie on disk. */
export class OpenTransaction {
  user?: string;
  private readonly blocks: Body[] = [];
  private tail: BufferedChange[] = [];
  private weight = 0;

  constructor(
    readonly xid: string,
    readonly firstScn: Scn,
    private readonly spool: Spool,
  ) {}

  get isEmpty(): boolean {
    return this.tail.length === 0 && this.blocks.length === 0;
  }

  add(change: BufferedChange): void {
    // Twice a block's worth, so that a block that was taken back is not stored again at once.
    if (this.weight > 2 * BLOCK_CHARACTERS) this.storeOlderHalf();
    this.tail.push(change);
    this.weight += weightOf(change);
  }

  /** Cancels the newest change that this row of a partial rollback reverses. */
  undo(reversal: BufferedChange): void {
    // LOBs are fetched as they were committed, so a write to one that was undone does no harm.
    if (!INVERSE[reversal.action]) return;
    // A rollback works backwards, so what it cancels is nearly always at the very end.
    if (this.tail.length === 0 && this.blocks.length > 0) {
      const block = this.blocks.pop()!;
      this.tail = this.read(block);
      this.weight = this.tail.reduce((total, change) => total + weightOf(change), 0);
      this.spool.free(block);
    }
    const index = this.tail.findLastIndex((change) => reverses(reversal, change));
    if (index >= 0) {
      this.dropLobWrites(index, reversal);
      this.weight -= weightOf(this.tail.splice(index, 1)[0]!);
    } else this.undoStored(reversal);
  }

  *[Symbol.iterator](): Iterator<BufferedChange> {
    for (const block of this.blocks) yield* this.read(block);
    yield* this.tail;
  }

  free(): void {
    for (const block of this.blocks.splice(0)) this.spool.free(block);
    this.tail = [];
  }

  private undoStored(reversal: BufferedChange): void {
    for (let at = this.blocks.length - 1; at >= 0; at--) {
      const changes = this.read(this.blocks[at]!);
      const index = changes.findLastIndex((change) => reverses(reversal, change));
      if (index < 0) continue;
      const later = changes.splice(index).slice(1);
      this.rewrite(at, [...changes, ...later.filter((change) => !isLobWrite(change, reversal))]);
      for (let after = at + 1; after < this.blocks.length; after++)
        this.rewrite(
          after,
          this.read(this.blocks[after]!).filter((change) => !isLobWrite(change, reversal)),
        );
      while (this.blocks.at(-1)?.length === '[]'.length) this.spool.free(this.blocks.pop()!);
      this.dropLobWrites(0, reversal);
      return;
    }
  }

  /** Whatever came after an undone change is undone too, and LogMiner does not always say so of LOBs. */
  private dropLobWrites(from: number, reversal: BufferedChange): void {
    for (const change of this.tail.splice(from)) {
      if (isLobWrite(change, reversal)) this.weight -= weightOf(change);
      else this.tail.push(change);
    }
  }

  private storeOlderHalf(): void {
    const older = this.tail.splice(0, Math.ceil(this.tail.length / 2));
    for (const change of older) this.weight -= weightOf(change);
    this.blocks.push(this.store(older));
  }

  private rewrite(at: number, changes: BufferedChange[]): void {
    this.spool.free(this.blocks[at]!);
    this.blocks[at] = this.store(changes);
  }

  private store(changes: BufferedChange[]): Body {
    return this.spool.put(Buffer.from(JSON.stringify(changes)));
  }

  private read(block: Body): BufferedChange[] {
    return JSON.parse(this.spool.read(block).toString());
  }
}

function reverses(reversal: BufferedChange, change: BufferedChange): boolean {
  if (change.tableId !== reversal.tableId || change.action !== INVERSE[reversal.action]) return false;
  return change.rowId === reversal.rowId || isPlaceholder(change.rowId) || isPlaceholder(reversal.rowId);
}

const isLobWrite = (change: BufferedChange, { tableId }: BufferedChange) =>
  change.action === 'lob' && change.tableId === tableId;

/** The transactions that have begun in the log and not ended, by XID. */
export class TransactionBuffer {
  /** In the order they began. */
  private readonly open = new Map<string, OpenTransaction>();
  private overUpTo: Scn = 0n;

  constructor(private readonly spool = new Spool()) {}

  get oldestScn(): Scn | undefined {
    for (const { firstScn } of this.open.values()) if (firstScn > this.overUpTo) return firstScn;
    return undefined;
  }

  /** Begins it if need be. */
  of(xid: string, scn: Scn): OpenTransaction {
    const id = this.resolve(xid);
    const transaction = this.open.get(id) ?? new OpenTransaction(id, scn, this.spool);
    this.open.set(id, transaction);
    return transaction;
  }

  /** The caller frees it. */
  end(xid: string): OpenTransaction | undefined {
    const id = this.resolve(xid);
    const transaction = this.open.get(id);
    this.open.delete(id);
    return transaction;
  }

  /** Those begun by then are known to be over, as after a crash, though the log never said so. No change is thrown away. */
  forgetUpTo(scn: Scn): void {
    this.overUpTo = scn;
    for (const [xid, { firstScn, isEmpty }] of this.open) if (firstScn <= scn && isEmpty) this.open.delete(xid);
  }

  close(): void {
    this.spool.close();
  }

  /** LogMiner may not know the sequence number of a transaction that began before the range, only its undo slot. */
  private resolve(xid: string): string {
    if (!xid.endsWith('ffffffff')) return xid;
    return [...this.open.keys()].findLast((known) => known.startsWith(xid.slice(0, 8))) ?? xid;
  }
}
