import type { ColumnType } from '../model/table.ts';
import type { ByteWriter } from '../wire/byte-writer.ts';
import { NULL, UNSENT } from '../wire/row-images.ts';
import type { PublishedColumn } from './layout.ts';
import {
  asHex,
  asIs,
  Escaper,
  Fragment,
  inQuotes,
  isFiniteNumber,
  isTrue,
  type ValueWriter,
  writeCell,
} from './text.ts';

const COMMA = 0x2c;
const [TRUE, FALSE, NIL] = ['true', 'false', 'null'].map((word) => new Fragment(word)) as [
  Fragment,
  Fragment,
  Fragment,
];

const escaper = new Escaper((character) => {
  const escaped = JSON.stringify(character).slice(1, -1);
  return escaped === character ? undefined : escaped;
});

const asString = inQuotes((out, bytes, start, end) => escaper.write(out, bytes, start, end));
const asPlainString = inQuotes(asIs);

/** A number stays a JSON number only where every parser reads it exactly. */
export function jsonWriterOf({ kind, size }: ColumnType): ValueWriter {
  switch (kind) {
    case 'boolean':
      return (out, bytes, start) => (isTrue(bytes, start) ? TRUE : FALSE).writeTo(out);
    case 'integer':
      return (size ?? 8) <= 4 ? asIs : asPlainString;
    case 'float':
      return (out, bytes, start, end) => (isFiniteNumber(bytes, end) ? asIs : asPlainString)(out, bytes, start, end);
    case 'binary':
      return inQuotes(asHex);
    case 'decimal':
    case 'date':
    case 'time':
    case 'timestamp':
    case 'timestamptz':
    case 'uuid':
      return asPlainString;
    default:
      return asString;
  }
}

/** Writes some of a row's cells as a JSON object. */
export class JsonObjectWriter {
  private readonly members: { at: number; name: Fragment; write: ValueWriter }[];
  private readonly unsent?: Fragment;

  /** A cell that the log did not have is left out, or written as `unsent`. */
  constructor(columns: PublishedColumn[], { keyOnly = false, writerOf = jsonWriterOf, unsent = '' } = {}) {
    this.members = columns.flatMap((column, at) =>
      keyOnly && !column.isKey
        ? []
        : [{ at, name: new Fragment(`${JSON.stringify(column.name)}:`), write: writerOf(column) }],
    );
    if (unsent) this.unsent = new Fragment(JSON.stringify(unsent));
  }

  write(out: ByteWriter, bytes: Buffer, cells: Int32Array): void {
    out.byte(0x7b);
    const start = out.length;
    for (const { at, name, write } of this.members) {
      const cell = cells[at]!;
      if (cell < NULL && !(cell === UNSENT && this.unsent)) continue;
      if (out.length > start) out.byte(COMMA);
      name.writeTo(out);
      if (cell >= 0) writeCell(write, out, bytes, cell);
      else (cell === NULL ? NIL : this.unsent!).writeTo(out);
    }
    out.byte(0x7d);
  }
}
