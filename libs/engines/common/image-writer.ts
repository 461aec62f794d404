import { ByteWriter, writeInt32 } from '../../wire/byte-writer.ts';
import { NULL_CELL, TEXT_CELL, UNSENT_CELL } from '../../wire/row-images.ts';

/** Writes row images, as `LogHandler.change` takes them: an old row, a new row, or one after the other. */
export class ImageWriter extends ByteWriter {
  /** `role` is OLD_IMAGE, KEY_IMAGE or NEW_IMAGE. A value that the log does not have is undefined. */
  image(role: number, values: (string | null | undefined)[]): void {
    this.openImage(role, values.length);
    for (const value of values) {
      if (value === undefined || value === null) this.byte(value === null ? NULL_CELL : UNSENT_CELL);
      else {
        const cell = this.openCell();
        this.text(value);
        this.closeCell(cell);
      }
    }
  }

  openImage(role: number, columns: number): void {
    const at = this.skip(3);
    this.bytes[at] = role;
    this.bytes[at + 1] = columns >> 8;
    this.bytes[at + 2] = columns;
  }

  /** Whatever is written until `closeCell` is the value. */
  openCell(): number {
    const cell = this.skip(5);
    this.bytes[cell] = TEXT_CELL;
    return cell;
  }

  closeCell(cell: number): void {
    writeInt32(this.bytes, cell + 1, this.length - cell - 5);
  }
}
