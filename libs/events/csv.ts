import { DELETE, INSERT, type Operation, UPDATE } from '../model/change.ts';
import type { ColumnType, TableName } from '../model/table.ts';
import { isoMicros } from '../model/time.ts';
import type { Transaction } from '../wire/records.ts';
import { UNSENT } from '../wire/row-images.ts';
import type { Body, Format, FormatContext, Part, TableFormat } from './format.ts';
import type { Layout } from './layout.ts';
import { asDigit, asHex, asIs, Escaper, Fragment, hexGroups, inQuotes, type ValueWriter, writeCell } from './text.ts';

export const CSV_HEADER = [
  'type',
  'identifier',
  'date',
  'time',
  'table_owner',
  'table_name',
  'operation',
  'transaction_identifier',
  'commit_lsn',
  'commit_time',
  'plan_name',
  'segment_number',
];

const ROW_CODES = new Map<Operation, string>([
  [INSERT, 'ISRT'],
  [UPDATE, 'REPL'],
  [DELETE, 'DLET'],
]);
const NOTICE_CODES = { truncate: 'TRNC', 'snapshot-start': 'SNAP', 'snapshot-end': 'DONE' };
const LAST_SEGMENT = '0000';
/** Unquoted, so that no value can be taken for it. */
const UNCHANGED = new Fragment('UNCHANGED');
const SPACE = 0x20;

/** The delimited format of IBM's Event Publisher. */
export class CsvFormat implements Format {
  readonly contentType = 'text/csv';
  readonly extension = 'csv';
  readonly framingBytes = 0;
  private readonly delimiters;
  private readonly quoted: ValueWriter;
  private readonly number: ValueWriter;

  constructor({ settings: { delimiters } }: FormatContext) {
    this.delimiters = delimiters;
    const quote = delimiters.string;
    const quoting = new Escaper((character) => (character === quote ? quote + quote : undefined));
    const pointing = new Escaper((character) => (character === '.' ? delimiters.decimal : undefined));
    this.quoted = inQuotes((out, bytes, start, end) => quoting.write(out, bytes, start, end), quote);
    this.number =
      delimiters.decimal === '.' ? asIs : (out, bytes, start, end) => pointing.write(out, bytes, start, end);
  }

  table({ table, columns }: Layout): TableFormat {
    const { column, record } = this.delimiters;
    const writers = columns.map((type) => this.writerOf(type));
    const [separator, terminator] = [column.charCodeAt(0), new Fragment(record)];
    const headers = new Map<Operation, Fragment>();
    let headersOf: Transaction | undefined;
    const fields = ({ out }: Body, bytes: Buffer, cells: Int32Array) => {
      for (let i = 0; i < cells.length; i++) {
        out.byte(separator);
        if (cells[i]! >= 0) writeCell(writers[i]!, out, bytes, cells[i]!);
        else if (cells[i] === UNSENT) UNCHANGED.writeTo(out);
      }
    };
    const rest = (values: string[]) => `${values.map((value) => column + this.quote(value)).join('')}${record}`;
    return {
      row: (body, { operation, bytes, before, after }, transaction) => {
        if (transaction !== headersOf) headers.clear();
        headersOf = transaction;
        if (!headers.has(operation))
          headers.set(operation, new Fragment(this.header(table, ROW_CODES.get(operation)!, transaction)));
        headers.get(operation)!.writeTo(body.out);
        body.marks.push(body.out.length - LAST_SEGMENT.length);
        fields(body, bytes, before);
        fields(body, bytes, after);
        terminator.writeTo(body.out);
      },
      notice:
        ({ kind, partition }, transaction) =>
        ({ out, marks }) => {
          out.text(this.header(table, NOTICE_CODES[kind], transaction));
          marks.push(out.length - LAST_SEGMENT.length);
          const names = kind === 'snapshot-start' ? columns.map(({ name }) => name) : [];
          out.text(rest(partition ? [partition.schema, partition.name, partition.bounds] : names));
        },
      // Only a change is announced, so that a parser written for IBM's records meets nothing new until then.
      announce: (transaction, _earlier, changed) =>
        changed ? [this.header(table, 'SCHM', transaction) + rest(columns.map(({ name }) => name))] : [],
    };
  }

  seal(items: Buffer, marks: number[], { segment, isLast }: Part): Buffer {
    const message = Buffer.from(items);
    const number = Buffer.from(String(1 + ((segment - 1) % 9999)).padStart(4, '0'));
    for (const at of isLast ? [] : marks) message.set(number, at);
    return message;
  }

  private header({ schema, name }: TableName, operation: string, { id, position, commitTime }: Transaction): string {
    const now = Date.now();
    const queued = isoMicros(now * 1000);
    const day = 1 + Math.floor((now - Date.parse(queued.slice(0, 4))) / 86_400_000);
    const committed = isoMicros(commitTime).slice(0, 19).replace('T', '-').replaceAll(':', '.');
    const texts = [
      'IBM',
      queued.slice(0, 4) + String(day).padStart(3, '0'),
      queued.slice(11).replace(/\D/g, ''),
      schema,
      name,
      operation,
      hexGroups(id, 5),
      hexGroups(position, 8),
      committed,
    ];
    return ['10', ...texts.map((text) => this.quote(text)), '', LAST_SEGMENT].join(this.delimiters.column);
  }

  private quote(text: string): string {
    const quote = this.delimiters.string;
    return quote + text.split(quote).join(quote + quote) + quote;
  }

  private writerOf({ kind, padded }: ColumnType): ValueWriter {
    if (kind === 'boolean') return asDigit;
    if (kind === 'integer' || kind === 'decimal' || kind === 'float') return this.number;
    if (kind === 'binary') return inQuotes(asHex, this.delimiters.string);
    if (!padded) return this.quoted;
    return (out, bytes, start, end) => {
      let last = end;
      while (last > start && bytes[last - 1] === SPACE) last--;
      this.quoted(out, bytes, start, last);
    };
  }
}
