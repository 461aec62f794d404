import { parse as parseCsv } from 'csv-parse/sync';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { encodeCopy } from '../../libs/engines/postgres/encode.ts';
import { debeziumWriterOf } from '../../libs/events/debezium-values.ts';
import { createFormat } from '../../libs/events/formats.ts';
import { layoutOf } from '../../libs/events/layout.ts';
import { MessageCutter } from '../../libs/events/message-cutter.ts';
import { TablePublisher } from '../../libs/events/table-publisher.ts';
import { DELETE, INSERT } from '../../libs/model/change.ts';
import { ByteWriter } from '../../libs/wire/byte-writer.ts';
import { ImageReader } from '../../libs/wire/row-images.ts';
import { SnapshotRows } from '../../libs/wire/snapshot-rows.ts';
import { PublicationEncoder } from '../../services/capture/publication-encoder.ts';
import { image } from '../support/images.ts';

const seeded = { seed: 1, numRuns: 200 };
const awkward = fc.string({
  unit: fc.oneof(fc.constantFrom(...'\\N\t\n\r",<&\x01é😀'), fc.string({ minLength: 1, maxLength: 1 })),
  maxLength: 30,
  size: 'max',
});
const rows = fc.array(fc.tuple(fc.option(awkward), fc.option(awkward)), { minLength: 1, maxLength: 30, size: 'max' });
const shape = {
  subscription: 't',
  columns: ['a', 'b'].map((name) => ({ name, type: 'text', kind: 'text' as const, identity: true })),
};

function publish(format: string, all: (string | null)[][]) {
  const delimiters = { column: ',', record: '\n', string: '"', decimal: '.' };
  const settings = { format, message: 'transaction', delimiters, destination: { kind: 'stdout' } } as never;
  const writer = createFormat({ publication: 'p', database: 'd', queue: 'q', settings });
  const messages = [];
  const cutter = new MessageCutter(writer, {
    installation: 'i',
    after: 0n,
    maxBytes: 1024,
    itemPerMessage: false,
    send: (message) => messages.push(message),
  });
  const layout = layoutOf('t', { schema: 's', name: 't' }, shape.columns, { key: [], columns: null, computed: [] }, []);
  const table = new TablePublisher(layout, shape, false, writer, cutter, settings);
  const transaction = { position: 5n, commitTime: 0, id: 1n };
  for (const bytes of all.map((cells) => image('N', cells))) table.change(transaction, INSERT, bytes, 0, bytes.length);
  cutter.commit();
  return messages;
}

const READERS = {
  json: (body: Buffer) => JSON.parse(body.toString()).changes.map(({ after }) => [after.a, after.b]),
  csv: (body: Buffer) =>
    parseCsv(body, { record_delimiter: '\n', cast: (value, { quoting }) => (quoting ? value : value || null) }).map(
      (record) => record.slice(14),
    ),
};

test.each(Object.keys(READERS))(
  'any text comes back from %s, in messages that keep to their size and count their items',
  (format) => {
    fc.assert(
      fc.property(rows, (all) => {
        const messages = publish(format, all);
        expect(messages.flatMap(({ body }) => READERS[format](body))).toEqual(all);
        let ordinal = 1;
        for (const { body, headers } of messages) {
          const items = READERS[format](body).length;
          expect(body.length).toBeLessThanOrEqual(1024);
          expect(headers).toMatchObject({ ordinal, items, last: ordinal + items > all.length });
          ordinal += items;
        }
      }),
      seeded,
    );
  },
);

test('rows written for COPY are read back as the same images, wherever the stream is cut', () => {
  fc.assert(
    fc.property(rows, fc.nat(), (all, cut) => {
      const images = all.map((cells) => image('N', cells));
      const bytes = Buffer.concat(images);
      const reader = new ImageReader();
      let end = 0;
      const cells = images.flatMap(({ length }) => {
        end += length;
        reader.read(bytes, end - length, end, shape);
        return [...reader.after.subarray(0, 2)];
      });
      const batch = { set: [0, 1], rows: all.map((_, i) => ({ values: 2 * i })) } as never;
      const text = encodeCopy(new ByteWriter(16), { bytes, cells: Int32Array.from(cells) }, batch);
      expect(text.includes('\r')).toBe(false);
      const read = [];
      const parser = new SnapshotRows(2, (row, length) => read.push(Buffer.from(row.subarray(0, length))));
      parser.push(text.subarray(0, cut % text.length));
      parser.push(text.subarray(cut % text.length));
      expect(read).toEqual(images);
    }),
    seeded,
  );
});

test("Debezium's day numbers agree with the calendar", () => {
  const write = debeziumWriterOf({ type: 'date', kind: 'date' });
  fc.assert(
    fc.property(fc.integer({ min: -719_162, max: 2_932_896 }), (days) => {
      const text = Buffer.from(new Date(days * 86_400_000).toISOString().slice(0, 10));
      const out = new ByteWriter();
      write(out, text, 0, text.length);
      expect(out.view().toString()).toBe(String(days));
    }),
    seeded,
  );
});

test.for(['json', 'xml', 'csv'])('a %s transaction ends, though its row after a new column is left out', (format) => {
  const delimiters = { column: ',', record: '\n', string: '"', decimal: '.' };
  const settings = { format, suppressDeletes: true, delimiters, destination: { kind: 'stdout' } } as never;
  const headers = [];
  const encoder = new PublicationEncoder(
    { queue: { maxMessageKb: 64 }, after: 0n, send: (message) => headers.push(message.headers) } as never,
    settings,
    createFormat({ publication: 'p', database: 'd', queue: 'q', settings }),
    (error) => expect.fail(String(error)),
  );
  const published = { key: ['a'], columns: null, computed: [] };
  const subscription = { name: 't', source: { schema: 's', name: 't' }, published, layout: [['a', 'text']] } as never;
  const change = (position, operation, ...cells) => {
    const sink = encoder.table(subscription, { columns: shape.columns.slice(0, cells.length) } as never);
    const bytes = image(operation === DELETE ? 'O' : 'N', cells);
    sink({ position, commitTime: 0, id: 1n }, operation, bytes, 0, bytes.length);
  };
  change(5n, INSERT, '1');
  change(5n, DELETE, '1', null);
  expect([encoder.commit(), headers.at(-1).last]).toEqual([true, true]);
  change(6n, INSERT, '2', null);
  encoder.commit();
  expect(headers.at(-1)).toMatchObject({ previous: headers[0].position, ordinal: 1, last: true });
  const kinds = { json: 'changes', csv: 'changes schema', xml: 'schema changes schema schema' }[format];
  expect(headers.map(({ kind }) => kind).join(' ')).toBe(`${kinds} changes`);
});
