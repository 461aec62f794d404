import { DELETE, INSERT, type Operation, UPDATE } from '../model/change.ts';
import type { PublicationSettings } from '../model/publication.ts';
import type { Shape } from '../model/shape.ts';
import { ImageReader, sameCell, UNSENT } from '../wire/row-images.ts';
import type { Layout } from './layout.ts';

/** A cell that the publication's settings leave out. UNSENT, in contrast, is one that the log did not have. */
export const OMITTED = -3;

/** One row change as a publication shows it. The object is reused for the table's next row. */
export class RowEvent {
  operation: Operation = INSERT;
  /** It comes from a snapshot, not from the log. */
  isRead = false;
  keyChanged = false;
  bytes: Buffer = Buffer.alloc(0);
  /** A cell for each column of the layout. */
  readonly before: Int32Array;
  readonly after: Int32Array;
  private readonly images = new ImageReader();

  constructor(
    readonly layout: Layout,
    private readonly shape: Pick<Shape, 'columns'>,
    private readonly settings: PublicationSettings,
  ) {
    this.before = new Int32Array(layout.columns.length);
    this.after = new Int32Array(layout.columns.length);
  }

  /** The cells that identify the row: as it is now, or as it was when it was deleted. */
  get identity(): Int32Array {
    return this.operation === DELETE ? this.before : this.after;
  }

  /** Returns false if the change is not to be published. */
  read(operation: Operation, bytes: Buffer, start: number, end: number): boolean {
    const { images, before, after } = this;
    const { columns } = this.layout;
    const { beforeValues, changedColumnsOnly, suppressDeletes } = this.settings;
    if (operation === DELETE && suppressDeletes) return false;
    images.read(bytes, start, end, this.shape);
    this.operation = operation;
    this.bytes = bytes;
    this.keyChanged = false;
    let anyChanged = false;
    for (let i = 0; i < columns.length; i++) {
      const { index, isKey } = columns[i]!;
      const old = images.beforeRole ? images.before[index]! : UNSENT;
      const now = operation === DELETE ? OMITTED : images.latest(index);
      before[i] = old !== UNSENT && (isKey || beforeValues) ? old : OMITTED;
      after[i] = now;
      if (operation !== UPDATE) continue;
      // With no old row, the key is known to be unchanged, and the other columns are not.
      const changed = old === UNSENT ? !isKey && now !== UNSENT : !sameCell(bytes, old, now);
      anyChanged ||= changed;
      this.keyChanged ||= changed && isKey;
      if (isKey && old === UNSENT) before[i] = now;
      else if (!isKey && !changed && changedColumnsOnly) before[i] = after[i] = OMITTED;
    }
    return operation !== UPDATE || anyChanged || !changedColumnsOnly;
  }
}
