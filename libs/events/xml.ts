import { DELETE, INSERT, type Operation, UPDATE } from '../model/change.ts';
import type { Announced } from '../model/publication.ts';
import { formatTableName } from '../model/table.ts';
import { isoMicros } from '../model/time.ts';
import { VERSION } from '../runtime/version.ts';
import { ByteWriter } from '../wire/byte-writer.ts';
import type { Transaction } from '../wire/records.ts';
import { lengthAt, NULL, sameCell } from '../wire/row-images.ts';
import type { Body, Format, FormatContext, Notice, Part, TableFormat } from './format.ts';
import type { Layout } from './layout.ts';
import { OMITTED, type RowEvent } from './row-event.ts';
import { Fragment, hexGroups } from './text.ts';
import { RAW, XmlColumn } from './xml-column.ts';
import { attribute, isXmlText, VARCHAR } from './xml-values.ts';

export const XML_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>';
const ROW_ELEMENTS = new Map<Operation, string>([
  [INSERT, 'insertRow'],
  [UPDATE, 'updateRow'],
  [DELETE, 'deleteRow'],
]);
const UTF8_CODE_PAGE = 1208;
/** The most that escaping can make of one byte. */
const ESCAPED_BYTES = 5;

const commitTimeOf = ({ commitTime }: Transaction) => isoMicros(commitTime).slice(0, -1);

/** The messages of IBM's Event Publisher, valid against its mqcap.xsd. */
export class XmlFormat implements Format {
  readonly contentType = 'application/xml';
  readonly extension = 'xml';
  readonly framingBytes: number;
  private readonly root: string;

  constructor(readonly context: FormatContext) {
    const schema = 'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="mqcap.xsd"';
    this.root = `${XML_DECLARATION}<msg ${schema} version="1.0.0" dbName="${attribute(context.database)}">`;
    this.framingBytes = this.root.length + 160;
  }

  message(content: string): string {
    return `${this.root}${content}</msg>`;
  }

  table(layout: Layout): TableFormat {
    return new XmlTable(this, layout);
  }

  seal(items: Buffer, _marks: number[], { transaction, segment, isLast }: Part): Buffer {
    const [element, number] =
      this.context.settings.message === 'row' ? ['rowOp', ''] : ['trans', ` segmentNum="${segment}"`];
    const commit = `cmitLSN="${hexGroups(transaction.position, 8)}" cmitTime="${commitTimeOf(transaction)}"`;
    return Buffer.concat([
      Buffer.from(`${this.root}<${element} isLast="${Number(isLast)}"${number} ${commit}>`),
      items,
      Buffer.from(`</${element}></msg>`),
    ]);
  }

  heartbeat(transaction: Transaction): string {
    return this.message(
      `<heartbeat sendQName="${attribute(this.context.queue)}" lastCmitTime="${commitTimeOf(transaction)}"/>`,
    );
  }
}

class XmlTable implements TableFormat {
  private readonly identity: string;
  private readonly columns: XmlColumn[];
  /** Key columns come first in a row. */
  private readonly rowOrder: number[];
  private readonly rowTags = new Map<Operation, { open: Fragment; close: Fragment }>();

  constructor(
    private readonly format: XmlFormat,
    { subscription, table, columns }: Layout,
  ) {
    this.identity = `subName="${attribute(subscription)}" srcOwner="${attribute(table.schema)}" srcName="${attribute(table.name)}"`;
    this.columns = columns.map((column) => new XmlColumn(column));
    this.rowOrder = columns.map((_, i) => i).sort((a, b) => Number(columns[b]!.isKey) - Number(columns[a]!.isKey));
    for (const [operation, element] of ROW_ELEMENTS) {
      this.rowTags.set(operation, {
        open: new Fragment(`<${element} ${this.identity}>`),
        close: new Fragment(`</${element}>`),
      });
    }
  }

  row({ out }: Body, event: RowEvent): void {
    const { open, close } = this.rowTags.get(event.operation)!;
    open.writeTo(out);
    for (const i of this.rowOrder) this.column(out, event, i);
    close.writeTo(out);
  }

  rowApart({ out }: Body, event: RowEvent, ordinal: number, maxBytes: number): string[] {
    const sizeOf = (cell: number) => (cell < 0 ? 0 : lengthAt(event.bytes, cell));
    const share = maxBytes / (2 * ESCAPED_BYTES * this.columns.length);
    const element = ROW_ELEMENTS.get(event.operation)!;
    const messages: string[] = [];
    out.text(`<${element} ${this.identity} rowNum="${ordinal}" hasLOBCols="1">`);
    for (const i of this.rowOrder) {
      const { type, start, column } = this.columns[i]!;
      const cell = event.identity[i]!;
      // The old values of a key are how a consumer finds the row, and a large object has no old value.
      const findsRow = column.isKey && event.operation === UPDATE;
      if (
        findsRow ||
        cell < NULL ||
        Math.max(sizeOf(cell), sizeOf(event.before[i]!)) <= share ||
        !(type.isText || type.element === 'blob')
      ) {
        this.column(out, event, i);
      } else if (cell === NULL) {
        this.columns[i]!.updated(out, event.bytes, OMITTED, NULL);
      } else {
        const value = event.bytes.subarray(cell + 4, cell + 4 + sizeOf(cell));
        const isRaw = type.isText && !isXmlText(value, 0, value.length);
        const lob = type.isText && !isRaw ? 'clob' : 'blob';
        out.text(
          `${start}${isRaw ? RAW : ''}>${event.operation === UPDATE ? `<${lob}><afterVal/></${lob}>` : `<${lob}/>`}</col>`,
        );
        const content = type.isText ? value : Buffer.from(value.toString('latin1', 2), 'hex');
        for (const message of this.lobMessages(lob, content, column.name, ordinal, maxBytes)) messages.push(message);
      }
    }
    out.text(`</${element}>`);
    return messages;
  }

  notice({ kind, partition }: Notice): string {
    if (kind === 'snapshot-start') return this.subSchema('external');
    if (kind === 'snapshot-end')
      return this.format.message(`<loadDoneRcvd ${this.identity} stateInfo="snapshot-end"/>`);
    const what = partition ? `TRUNCATE PARTITION ${formatTableName(partition)} WHERE ${partition.bounds}` : 'TRUNCATE';
    return this.format.message(`<errorRpt ${this.identity} errorMsg="${attribute(what)}"/>`);
  }

  announce(_transaction: Transaction, earlier: Announced): string[] {
    const added = this.columns.filter(({ column }) => !earlier.some(([name]) => name === column.name));
    return [
      ...added.map((column) => this.format.message(`<addColumn ${this.identity}>${schemaColumn(column)}</addColumn>`)),
      this.subSchema('none'),
    ];
  }

  private column(out: ByteWriter, { operation, bytes, before, after, identity }: RowEvent, i: number): void {
    const column = this.columns[i]!;
    if (identity[i]! < NULL) return;
    if (operation !== UPDATE) column.single(out, bytes, identity[i]!);
    else
      column.updated(
        out,
        bytes,
        column.column.isKey && sameCell(bytes, before[i]!, after[i]!) ? OMITTED : before[i]!,
        after[i]!,
      );
  }

  private *lobMessages(
    lob: 'clob' | 'blob',
    value: Buffer,
    column: string,
    ordinal: number,
    maxBytes: number,
  ): Generator<string> {
    const names = `${this.identity} colName="${attribute(column)}" rowNum="${ordinal}" totalDataLen="${value.length}"`;
    const step = Math.max(4, Math.floor((maxBytes - Buffer.byteLength(names)) / (lob === 'blob' ? 2 : ESCAPED_BYTES)));
    const out = new ByteWriter();
    let start = 0;
    do {
      let end = Math.min(start + step, value.length);
      // Never inside a character.
      while (lob === 'clob' && end < value.length && (value[end]! & 0xc0) === 0x80) end--;
      out.drop();
      if (lob === 'clob') VARCHAR.write(out, value, start, end);
      const content = lob === 'clob' ? out.view().toString() : value.toString('hex', start, end);
      yield this.format.message(
        `<lob ${names} dataLen="${end - start}" isLast="${Number(end === value.length)}"><${lob}>${content}</${lob}></lob>`,
      );
      start = end;
    } while (start < value.length);
  }

  /** The schema's list of servers has only IBM's and Oracle's, so the plainest stands in. */
  private subSchema(loadPhase: 'none' | 'external'): string {
    const { queue, database, settings } = this.format.context;
    const options = `allChangedRows="${Number(!settings.changedColumnsOnly)}" beforeValues="${Number(settings.beforeValues)}" changedColsOnly="${Number(settings.changedColumnsOnly)}"`;
    const server = `dbServerType="QDB2" dbRelease="0" dbInstance="${attribute(database)}" capRelease="${VERSION}"`;
    return this.format.message(
      `<subSchema ${this.identity} sendQName="${attribute(queue)}" ${options} hasLoadPhase="${loadPhase}" ${server}>${this.columns.map(schemaColumn).join('')}</subSchema>`,
    );
  }
}

function schemaColumn({ start, type, column: { kind, size, scale } }: XmlColumn): string {
  const text = type.isText ? `${size === undefined ? '' : ` len="${size}"`} codepage="${UTF8_CODE_PAGE}"` : '';
  const digits = kind === 'decimal' && scale !== undefined && scale >= 0 ? ` precision="${size}" scale="${scale}"` : '';
  return `${start} type="${type.element}"${text}${digits}/>`;
}
