import type { BoundTable, RowImages } from '../model/batch.ts';
import type { RowValues } from '../model/change.ts';
import { ByteWriter } from '../wire/byte-writer.ts';
import { lengthAt, NULL, sameBytes, sameCell, UNSENT, valueAt } from '../wire/row-images.ts';

const BLANK = 0x20;
const TILDE = 0x7e;
const LOWER_CASE = 0x20;
const DOT = 0x2e;
const ZERO = 0x30;
const FNV_PRIME = 0x01000193;

/** The row images of one group of changes, in their target tables' column order. */
export class Images implements RowImages {
  cells: Int32Array;
  private used = 0;
  private grown?: ByteWriter;

  constructor(
    public bytes: Buffer,
    expectedCells: number,
  ) {
    this.cells = new Int32Array(expectedCells);
  }

  /** A new image with nothing sent. It may replace `cells`, so read that afterwards. */
  create(width: number): number {
    if (this.used + width > this.cells.length) {
      const grown = new Int32Array(Math.max(this.cells.length * 2, this.used + width));
      grown.set(this.cells);
      this.cells = grown;
    }
    const image = this.used;
    this.used += width;
    for (let at = image; at < this.used; at++) this.cells[at] = UNSENT;
    return image;
  }

  /** A cell for a value that the records do not hold. It may replace `bytes`, by a buffer that starts the same. */
  append(value: string | null): number {
    if (value === null) return NULL;
    if (!this.grown) {
      this.grown = new ByteWriter(Math.ceil(1.5 * this.bytes.length) + 1024);
      this.grown.copy(this.bytes);
    }
    const cell = this.grown.prefixedText(value);
    this.bytes = this.grown.bytes;
    return cell;
  }

  /** The image's sent values, by their columns' names. */
  values({ columns }: BoundTable, image: number): RowValues {
    const row: RowValues = Object.create(null);
    for (const [i, { name }] of columns.entries())
      if (this.cells[image + i] !== UNSENT) row[name] = valueAt(this.bytes, this.cells[image + i]!);
    return row;
  }

  /** A new image with those of the row's values that the table has. */
  of({ columns }: BoundTable, row: RowValues): number {
    const image = this.create(columns.length);
    for (const [i, { name }] of columns.entries())
      if (Object.hasOwn(row, name)) this.cells[image + i] = this.append(row[name]!);
    return image;
  }

  clone(image: number, width: number): number {
    const copy = this.create(width);
    for (let column = 0; column < width; column++) this.cells[copy + column] = this.cells[image + column]!;
    return copy;
  }

  sameCell(a: number, b: number): boolean {
    return sameCell(this.bytes, a, b);
  }

  /** Whether two images address the same row, as far as bytes can tell. */
  sameKey({ key, columns }: BoundTable, a: number, b: number): boolean {
    for (const column of key) {
      const first = this.cells[a + column]!;
      const second = this.cells[b + column]!;
      if (columns[column]!.equality !== 'number' || first < 0 || second < 0) {
        if (!this.sameCell(first, second)) return false;
        continue;
      }
      const length = this.significantLength(first);
      if (length !== this.significantLength(second) || !sameBytes(this.bytes, first + 4, second + 4, length))
        return false;
    }
    return true;
  }

  /** Equal keys hash alike. Unequal ones may too, which costs speed and never correctness. */
  hash({ columns }: BoundTable, image: number, over: number[], seed: number): number {
    const { bytes, cells } = this;
    let hash = seed;
    for (const column of over) {
      const cell = cells[image + column]!;
      if (cell >= 0 && columns[column]!.equality === 'caseless') hash = this.hashCaseless(cell, hash);
      else if (cell >= 0) {
        const length = columns[column]!.equality === 'number' ? this.significantLength(cell) : lengthAt(bytes, cell);
        for (let at = cell + 4, end = at + length; at < end; at++) hash = Math.imul(hash ^ bytes[at]!, FNV_PRIME);
      }
      hash = Math.imul(hash ^ (cell === NULL ? 0x1ff : 0x100), FNV_PRIME);
    }
    return hash;
  }

  /** Whether hashes can be trusted for these cells of caseless columns. */
  isPlainAscii(image: number, columns: number[]): boolean {
    const { bytes, cells } = this;
    for (const column of columns) {
      const cell = cells[image + column]!;
      for (let at = cell + 4, end = cell < 0 ? at : at + lengthAt(bytes, cell); at < end; at++) {
        if (bytes[at]! < BLANK || bytes[at]! > TILDE) return false;
      }
    }
    return true;
  }

  hasValues(image: number, columns: number[]): boolean {
    for (const column of columns) if (this.cells[image + column]! < 0) return false;
    return true;
  }

  private hashCaseless(cell: number, seed: number): number {
    const { bytes } = this;
    let hash = seed;
    for (let at = cell + 4, end = at + lengthAt(bytes, cell); at < end; at++) {
      if (bytes[at] !== BLANK) hash = Math.imul(hash ^ (bytes[at]! | LOWER_CASE), FNV_PRIME);
    }
    return hash;
  }

  /** The length of a decimal without the zeros that end its fraction. */
  private significantLength(cell: number): number {
    const { bytes } = this;
    const start = cell + 4;
    const end = start + lengthAt(bytes, cell);
    let dot = start;
    while (dot < end && bytes[dot] !== DOT) dot++;
    let last = end;
    while (last > dot && (bytes[last - 1] === ZERO || last - 1 === dot)) last--;
    return last - start;
  }
}

/** Rows of one width as images, the first at 0 and each a width after the last. */
export function imagesOf(rows: (string | null)[][]): RowImages {
  const out = new ByteWriter();
  const cells = Int32Array.from(rows.flat(), (value) => {
    return value === null ? NULL : out.prefixedText(value);
  });
  return { bytes: out.view(), cells };
}
