import type { ByteWriter } from '../wire/byte-writer.ts';
import { lengthAt, NULL } from '../wire/row-images.ts';
import type { PublishedColumn } from './layout.ts';
import { OMITTED } from './row-event.ts';
import { Fragment, writeCell } from './text.ts';
import { asRawHex, attribute, isXmlText, VARCHAR, type XmlType, xmlTypeOf } from './xml-values.ts';

export const RAW = ' invalidData="1" rawData="1"';

const tags = (name: string) => ({
  open: new Fragment(`<${name}>`),
  raw: new Fragment(`<${name}${RAW}>`),
  close: new Fragment(`</${name}>`),
  nil: new Fragment(`<${name} xsi:nil="true"/>`),
});
const BEFORE = tags('beforeVal');
const AFTER = tags('afterVal');

/** Writes one column's `col` elements. */
export class XmlColumn {
  readonly type: XmlType;
  readonly start: string;
  private readonly usual;
  /** For a value that the usual element cannot hold. */
  private readonly asText;

  constructor(readonly column: PublishedColumn) {
    this.type = xmlTypeOf(column);
    this.start = `<col name="${attribute(column.name)}"${column.isKey ? ' isKey="1"' : ''}`;
    const form = (type: XmlType) => ({
      type,
      open: new Fragment(`${this.start}><${type.element}>`),
      raw: new Fragment(`${this.start}${RAW}><${type.element}>`),
      close: new Fragment(`</${type.element}></col>`),
      nil: new Fragment(`${this.start}><${type.element} xsi:nil="true"/></col>`),
    });
    this.usual = form(this.type);
    this.asText = form(VARCHAR);
  }

  single(out: ByteWriter, bytes: Buffer, cell: number): void {
    const form = this.fits(bytes, cell) ? this.usual : this.asText;
    writeValue(out, form, form.type, bytes, cell);
  }

  updated(out: ByteWriter, bytes: Buffer, before: number, after: number): void {
    const { type, open, close } = this.fits(bytes, before) && this.fits(bytes, after) ? this.usual : this.asText;
    open.writeTo(out);
    if (before !== OMITTED) writeValue(out, BEFORE, type, bytes, before);
    writeValue(out, AFTER, type, bytes, after);
    close.writeTo(out);
  }

  private fits(bytes: Buffer, cell: number): boolean {
    return cell < 0 || !this.type.fits || this.type.fits(bytes, cell + 4, cell + 4 + lengthAt(bytes, cell));
  }
}

function writeValue(
  out: ByteWriter,
  { open, raw, close, nil }: typeof BEFORE,
  type: XmlType,
  bytes: Buffer,
  cell: number,
): void {
  if (cell === NULL) {
    nil.writeTo(out);
    return;
  }
  const isRaw = type.isText && !isXmlText(bytes, cell + 4, cell + 4 + lengthAt(bytes, cell));
  (isRaw ? raw : open).writeTo(out);
  writeCell(isRaw ? asRawHex : type.write, out, bytes, cell);
  close.writeTo(out);
}
