import { DELETE, INSERT, UPDATE } from '../model/change.ts';
import { formatPosition } from '../model/position.ts';
import { isoMicros } from '../model/time.ts';
import type { Transaction } from '../wire/records.ts';
import { UNSENT } from '../wire/row-images.ts';
import type { Format, FormatContext, Part, TableFormat } from './format.ts';
import { JsonObjectWriter } from './json-values.ts';
import type { Layout } from './layout.ts';
import { Fragment } from './text.ts';

const [COMMA, END, BEFORE, AFTER] = [',', '}', ',"before":', ',"after":'].map((text) => new Fragment(text)) as [
  Fragment,
  Fragment,
  Fragment,
  Fragment,
];
const TAIL = Buffer.from(']}');

/** One transaction to a message, as docs/event.schema.json defines it. */
export class JsonFormat implements Format {
  readonly contentType = 'application/json';
  readonly extension = 'jsonl';
  readonly framingBytes: number;

  constructor(private readonly context: FormatContext) {
    this.framingBytes = context.database.length + 200;
  }

  table({ table, columns }: Layout): TableFormat {
    const start = (op: string) => JSON.stringify({ op, schema: table.schema, table: table.name }).slice(0, -1);
    const [insert, update, remove, read] = ['insert', 'update', 'delete', 'read'].map((op) => new Fragment(start(op)));
    const values = new JsonObjectWriter(columns);
    return {
      row({ out, items }, { operation, isRead, bytes, before, after }) {
        if (items > 0) COMMA.writeTo(out);
        (isRead ? read : operation === INSERT ? insert : operation === UPDATE ? update : remove)!.writeTo(out);
        if (operation !== INSERT) {
          BEFORE.writeTo(out);
          values.write(out, bytes, before);
        }
        if (operation !== DELETE) {
          AFTER.writeTo(out);
          values.write(out, bytes, after);
        }
        if (operation === UPDATE && after.includes(UNSENT)) {
          out.text(
            `,"unchanged":${JSON.stringify(columns.filter((_, i) => after[i] === UNSENT).map(({ name }) => name))}`,
          );
        }
        END.writeTo(out);
      },
      notice:
        ({ kind, partition }) =>
        ({ out, items }) => {
          out.text(
            `${items > 0 ? ',' : ''}${start(kind)}${partition ? `,"partition":${JSON.stringify(partition)}` : ''}}`,
          );
        },
    };
  }

  seal(items: Buffer, _marks: number[], { transaction, segment, isLast }: Part): Buffer {
    return Buffer.concat([Buffer.from(this.head(transaction, segment, isLast)), items, TAIL]);
  }

  heartbeat(transaction: Transaction): string {
    return `${this.head(transaction, 1, true)}]}`;
  }

  private head({ position, commitTime, id }: Transaction, segment: number, last: boolean): string {
    const commit = `"position":"${formatPosition(position)}","commitTime":"${isoMicros(commitTime)}","transactionId":"${id}"`;
    return `{"source":"${this.context.database}",${commit},"segment":${segment},"last":${last},"changes":[`;
  }
}
