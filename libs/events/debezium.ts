import { DELETE, INSERT, UPDATE } from '../model/change.ts';
import { VERSION } from '../runtime/version.ts';
import { debeziumWriterOf } from './debezium-values.ts';
import type { Format, FormatContext, Part, TableFormat } from './format.ts';
import { JsonObjectWriter } from './json-values.ts';
import type { Layout } from './layout.ts';
import { Fragment } from './text.ts';

const UNAVAILABLE = '__debezium_unavailable_value';
const [BEFORE, AFTER, NIL] = ['{"before":', ',"after":', 'null'].map((text) => new Fragment(text)) as [
  Fragment,
  Fragment,
  Fragment,
];

/** Debezium's envelope for one row, as its JSON converter writes it with schemas off. */
export class DebeziumFormat implements Format {
  readonly contentType = 'application/json';
  readonly extension = 'jsonl';
  readonly framingBytes = 200;
  readonly isKeyed = true;

  constructor(private readonly context: FormatContext) {}

  table({ table, columns }: Layout): TableFormat {
    const { publication, database, settings } = this.context;
    const source = {
      version: VERSION,
      connector: 'qrelay',
      name: publication,
      db: database,
      schema: table.schema,
      table: table.name,
    };
    // `seal` finishes the source block, since only it knows which row of a snapshot is the last.
    const ending = (op: string) => `,"op":"${op}","source":${JSON.stringify(source).slice(0, -1)}`;
    const [created, updated, deleted, read] = ['c', 'u', 'd', 'r'].map((op) => new Fragment(ending(op)));
    const values = new JsonObjectWriter(columns, { writerOf: debeziumWriterOf, unsent: UNAVAILABLE });
    const updatesHaveBefore = settings.beforeValues || columns.every(({ isKey }) => isKey);
    return {
      row({ out }, { operation, isRead, bytes, before, after }) {
        BEFORE.writeTo(out);
        if (operation === DELETE || (operation === UPDATE && updatesHaveBefore)) values.write(out, bytes, before);
        else NIL.writeTo(out);
        AFTER.writeTo(out);
        if (operation === DELETE) NIL.writeTo(out);
        else values.write(out, bytes, after);
        (isRead ? read : operation === INSERT ? created : operation === UPDATE ? updated : deleted)!.writeTo(out);
      },
      notice({ kind, partition }) {
        const where = partition ? `,"partition":${JSON.stringify(partition)}` : '';
        return kind === 'truncate'
          ? ({ out }) => out.text(`{"before":null,"after":null${ending('t')}${where}`)
          : undefined;
      },
    };
  }

  seal(
    items: Buffer,
    _marks: number[],
    { transaction: { id, position, commitTime }, isLast, isSnapshot }: Part,
  ): Buffer {
    const snapshot = isSnapshot && isLast ? 'last' : isSnapshot;
    const commit = `"ts_ms":${Math.floor(commitTime / 1000)},"ts_us":${commitTime},"txId":${id},"lsn":${position}`;
    return Buffer.concat([
      items,
      Buffer.from(`,"snapshot":"${snapshot}",${commit}},"transaction":null,"ts_ms":${Date.now()}}`),
    ]);
  }
}
