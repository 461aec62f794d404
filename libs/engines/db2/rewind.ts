import type { Position } from '../../model/position.ts';
import type { Value } from '../common/text-batch.ts';
import { DatabaseError } from '../engine.ts';

// Db2 keeps no old versions of rows, so a scan sees each row as of a different moment. What follows works out, from
// such a scan and the changes since the snapshot's position, how the rows stood at that position.

export type Row = Value[];

/** One row image coming or going. An update is the old row going, then the new one coming. */
export interface Movement {
  commit: Position;
  arrives: boolean;
  /** It is half of an update that changed the key. */
  moved: boolean;
  row: Row;
}

export const unsettled = (why: string) =>
  new DatabaseError(`The rows could not be read as of one moment: ${why}.`, '40001', true);

/** With a key: a row that no change touched is as the scan saw it, and any other as its first change found it. */
export class KeyedRewind {
  /** For a key that another row has moved to: that row, for as long as the key's own may still turn up. */
  private readonly touched = new Map<string, { commit: Position; row: string } | undefined>();

  constructor(private readonly key: number[]) {}

  /** Takes the movements in order. Returns whether this one shows a row as it was at the position. */
  isOriginal({ commit, arrives, moved, row }: Movement): boolean {
    const key = this.keyOf(row);
    if (!this.touched.has(key)) {
      this.touched.set(key, arrives && moved ? { commit, row: JSON.stringify(row) } : undefined);
      return !arrives;
    }
    // Db2 checks keys when a statement ends, so a row can move to a key before the row that had it moves on.
    const early = this.touched.get(key);
    if (!early || arrives) return false;
    this.touched.set(key, undefined);
    if (early.commit !== commit) return false;
    if (early.row !== JSON.stringify(row)) return true;
    if (moved) throw unsettled("equal rows took over each other's keys");
    return false;
  }

  isUntouched(row: Row): boolean {
    return !this.touched.has(this.keyOf(row));
  }

  private keyOf(row: Row): string {
    return JSON.stringify(this.key.map((at) => row[at]));
  }
}

/**
 * With no key, equal rows can only be counted. The count of a row is sure if no change touched it during the scan.
 * The others are left for another scan.
 */
export class KeylessRewind {
  /** By how many each row's count grew from the position until the scan began. */
  private readonly growth = new Map<string, number>();
  readonly unsure = new Set<string>();

  /** `wanted` is what the scan before this one was unsure of. */
  constructor(
    private readonly scanBegan: Position,
    private readonly wanted?: Set<string>,
  ) {}

  add({ commit, arrives, row }: Movement): void {
    const id = JSON.stringify(row);
    if (this.wanted && !this.wanted.has(id)) return;
    if (commit > this.scanBegan) this.unsure.add(id);
    else this.growth.set(id, (this.growth.get(id) ?? 0) + (arrives ? 1 : -1));
  }

  /** Call once for each scanned row, after the last movement. */
  wasThere(row: Row): boolean {
    const id = JSON.stringify(row);
    if (this.unsure.has(id) || (this.wanted && !this.wanted.has(id))) return false;
    const growth = this.growth.get(id) ?? 0;
    if (growth > 0) this.growth.set(id, growth - 1);
    return growth <= 0;
  }

  /** The rows that had gone before the scan began. */
  *departed(): Generator<Row> {
    for (const [id, growth] of this.growth)
      for (let n = growth; n < 0 && !this.unsure.has(id); n++) yield JSON.parse(id);
  }
}
