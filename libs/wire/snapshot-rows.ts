import { ByteWriter, writeInt32 } from './byte-writer.ts';
import { NEW_IMAGE, NULL_CELL, TEXT_CELL } from './row-images.ts';

const TAB = 0x09;
const NEWLINE = 0x0a;
const BACKSLASH = 0x5c;
const NULL_LETTER = 0x4e;
const UNESCAPED = new Map(
  Object.entries({ b: 8, t: 9, n: 10, v: 11, f: 12, r: 13 }).map(([letter, byte]) => [letter.charCodeAt(0), byte]),
);

/** Turns a snapshot reader's lines into row images, wherever its chunks are cut. */
export class SnapshotRows {
  private readonly image = new ByteWriter();
  /** Where the open cell's kind byte is. */
  private cell = 0;
  private escaping = false;

  /** The image's bytes are valid only during the call. */
  constructor(
    private readonly columns: number,
    private readonly emit: (image: Buffer, end: number) => void,
  ) {
    this.openRow();
  }

  push(chunk: Buffer): void {
    const { image } = this;
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at]!;
      if (this.escaping) {
        this.escaping = false;
        if (byte === NULL_LETTER) image.bytes[this.cell] = NULL_CELL;
        else image.byte(UNESCAPED.get(byte) ?? byte);
      } else if (byte === BACKSLASH) this.escaping = true;
      else if (byte === TAB) {
        this.closeCell();
        this.openCell();
      } else if (byte === NEWLINE) {
        this.closeCell();
        this.emit(image.bytes, image.length);
        this.openRow();
      } else image.byte(byte);
    }
  }

  private openRow(): void {
    this.image.drop();
    for (const byte of [NEW_IMAGE, this.columns >> 8, this.columns & 0xff]) this.image.byte(byte);
    this.openCell();
  }

  private openCell(): void {
    this.cell = this.image.skip(5);
    this.image.bytes[this.cell] = TEXT_CELL;
  }

  private closeCell(): void {
    const { image, cell } = this;
    if (image.bytes[cell] === NULL_CELL) image.length = cell + 1;
    else writeInt32(image.bytes, cell + 1, image.length - cell - 5);
  }
}
