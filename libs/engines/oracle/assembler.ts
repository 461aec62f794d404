import { QrelayError } from '../../model/errors.ts';
import { effectOfDdl } from './ddl.ts';
import type { MinedTables } from './mined-tables.ts';
import { CODES, type MinedRow } from './miner.ts';
import { parseRedo, UnreadableRedo } from './redo-parser.ts';
import type { Scn } from './scn.ts';
import { type Action, type OpenTransaction, TransactionBuffer } from './transaction-buffer.ts';
import { isLob } from './types.ts';

const ACTIONS: Record<number, Action> = {
  [CODES.insert]: 'insert',
  [CODES.update]: 'update',
  [CODES.delete]: 'delete',
  [CODES.selectLob]: 'lob',
};

export interface Commit {
  scn: Scn;
  xid: bigint;
  /** The database's clock. */
  time: string;
  changes: OpenTransaction;
}

/** Puts the interleaved rows of the log together into transactions. */
export class Assembler {
  readonly buffer = new TransactionBuffer();
  private commits: Commit[] = [];
  private altered = new Set<string>();

  constructor(private readonly tables: MinedTables) {}

  add(row: MinedRow): void {
    const { buffer } = this;
    const { code, xid, scn } = row;
    if (code === CODES.start) buffer.of(xid, scn).user ??= row.user ?? undefined;
    else if (code === CODES.rollback) buffer.end(xid)?.free();
    else if (code === CODES.commit) {
      const changes = buffer.end(xid);
      if (changes && !changes.isEmpty)
        this.commits.push({ scn, xid: BigInt(`0x${changes.xid}`), time: row.time!, changes });
    } else if (code === CODES.missingScn) {
      throw new QrelayError(`LogMiner misses redo at SCN ${scn}.`, 'Restore the archived log that holds it.');
    } else {
      const tableId = this.tables.idOf(row);
      if (tableId !== undefined) this.addChange(row, tableId);
    }
  }

  /** Call when every row of an SCN has been added. Gives its commits in order, and the tables that had DDL. */
  take(): { commits: Commit[]; altered: string[] } | undefined {
    if (this.commits.length === 0 && this.altered.size === 0) return undefined;
    const taken = { commits: this.commits.sort((a, b) => (a.xid < b.xid ? -1 : 1)), altered: [...this.altered] };
    [this.commits, this.altered] = [[], new Set()];
    return taken;
  }

  private addChange(row: MinedRow, tableId: string): void {
    const { code, xid, scn, rowId, sql } = row;
    const transaction = this.buffer.of(xid, scn);
    transaction.user ??= row.user ?? undefined;
    if (code === CODES.ddl) {
      const effect = effectOfDdl(sql);
      if (effect) transaction.add({ ...effect, tableId, rowId });
      this.altered.add(tableId);
    } else if (code === CODES.unsupported) {
      transaction.add({ action: 'unlogged', tableId, rowId, text: 'LogMiner does not support one of its changes' });
    } else {
      const action = code === CODES.update && this.setsOnlyLobs(tableId, sql) ? 'lob' : ACTIONS[code]!;
      transaction[row.isUndo ? 'undo' : 'add']({ action, tableId, rowId, text: sql });
    }
  }

  /** The undoing of such an update must not be taken for that of another update of the same row. */
  private setsOnlyLobs(tableId: string, sql: string): boolean {
    const rows = this.tables.get(tableId)?.rows;
    try {
      return rows?.columns.some(isLob) === true && rows.read(parseRedo(sql), true).setsOnlyLobs;
    } catch (error) {
      // It is reported if its transaction commits.
      if (error instanceof UnreadableRedo) return false;
      throw error;
    }
  }
}
