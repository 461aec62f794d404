import { constants } from 'node:buffer';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { FrameReader } from '../../libs/engines/postgres/frames.ts';
import { INSERT, UPDATE } from '../../libs/model/change.ts';
import { isTooLong, messageOf } from '../../libs/model/errors.ts';
import { Spool } from '../../libs/runtime/spool.ts';
import { type Segments, Sequencer } from '../../libs/scheduling/sequencer.ts';
import { decodeEnvelope, HEADER_BYTES, isSegment, UnreadableMessage } from '../../libs/wire/envelope.ts';
import { MessageWriter } from '../../libs/wire/message-writer.ts';
import { RecordReader } from '../../libs/wire/record-reader.ts';
import { encodeShape } from '../../libs/wire/records.ts';
import { ImageReader } from '../../libs/wire/row-images.ts';
import { SegmentJoiner } from '../../libs/wire/segment-joiner.ts';
import { image } from '../support/images.ts';

const seeded = { seed: 1, numRuns: 300 };
const shapes = ['a', 'b', 'c'].map((subscription) =>
  encodeShape({
    subscription,
    columns: ['id', 'v'].map((name) => ({ name, type: 'text', kind: 'text', identity: name === 'id' })),
  }),
);
const row = fc.record({
  table: fc.nat(2),
  value: fc.option(fc.string({ unit: 'grapheme', maxLength: 150, size: 'max' })),
  flushes: fc.boolean(),
});
const transactions = fc.array(fc.array(row, { maxLength: 5 }), { minLength: 1, maxLength: 12 });
const cutting = fc.record({ pack: fc.integer({ min: 1, max: 5 }), maxBodyBytes: fc.integer({ min: 200, max: 3000 }) });

/** Transaction n has position n, counting from 1. Those with no rows are markers. */
function write(all, options, { after = 0, epoch = 1 } = {}) {
  const messages = [];
  const writer = new MessageWriter(
    { installation: 0x0123456789abcdefn, epoch, after: BigInt(after), ...options },
    (_, bytes) => messages.push({ envelope: decodeEnvelope(bytes), bytes }),
  );
  for (const [i, rows] of all.entries()) {
    if (i < after) continue;
    const transaction = { position: BigInt(i + 1), commitTime: 1e15 + i, id: 7n };
    for (const { table, value, flushes } of rows) {
      const bytes = image('N', [String(i + 1), value]);
      writer.change(transaction, INSERT, shapes[table], bytes, 0, bytes.length);
      if (flushes) writer.flush();
    }
    if (!writer.commit()) writer.marker(transaction);
  }
  writer.flush();
  return messages;
}

/** Reads as apply does, with a new reader wherever apply could start. */
function read(messages) {
  const rows = [];
  const images = new ImageReader();
  let applied = 0n;
  let joiner: SegmentJoiner;
  let open = [];
  for (const { envelope, bytes: message } of messages) {
    if (envelope.segment === 0) [joiner, open] = [new SegmentJoiner(new RecordReader()), []];
    const { bytes, changes = [] } = joiner.add(message.subarray(HEADER_BYTES), !envelope.more) ?? {};
    for (const { start, end, shape, transaction } of changes) {
      images.read(bytes, start, end, shape);
      if (transaction.position > applied) open.push([shape.subscription, images.values(bytes, shape).after]);
    }
    if (envelope.more) continue;
    rows.push(...open);
    applied = envelope.position;
  }
  return rows;
}

const rowsOf = (all) =>
  all.flatMap((rows, i) =>
    rows.map(({ table, value }) => [shapes[table].subscription, { id: String(i + 1), v: value }]),
  );

test('messages respect their limits, form one chain, and each can be read by itself', () => {
  fc.assert(
    fc.property(transactions, cutting, (all, options) => {
      const messages = write(all, options);
      expect(read(messages)).toEqual(rowsOf(all));
      let previous = 0n;
      for (const { envelope, bytes } of messages) {
        expect(bytes.length - HEADER_BYTES).toBeLessThanOrEqual(options.maxBodyBytes);
        expect(envelope.transactions).toBeLessThanOrEqual(isSegment(envelope) ? 1 : options.pack);
        expect(envelope.previous).toBe(previous);
        if (!envelope.more) previous = envelope.position;
      }
      expect(previous).toBe(BigInt(all.length));
    }),
    seeded,
  );
});

function sequence(deliveries, from = 0n, staged?: Segments) {
  const taken = [];
  const sequencer = new Sequencer(from, staged, { take: (message) => taken.push(message), drop: () => {} });
  for (const message of deliveries) sequencer.accept(message);
  return { taken, sequencer };
}

test('whatever is lost, repeated or reordered, a resend in a new epoch yields each row once and in order', () => {
  fc.assert(
    fc.property(transactions, cutting, cutting, fc.gen(), (all, first, second, draw) => {
      const sent = write(all, first);
      const confirmed = sent.slice(0, draw(fc.nat, sent.length));
      const after = Number(confirmed.findLast(({ envelope }) => !envelope.more)?.envelope.position ?? 0n);
      const deliveries = [...confirmed, ...draw(fc.subarray, sent), ...write(all, second, { after, epoch: 2 })];
      const { taken, sequencer } = sequence(draw(fc.shuffledSubarray, deliveries, { minLength: deliveries.length }));
      expect(read(taken)).toEqual(rowsOf(all));
      expect(sequencer.waiting).toBeUndefined();
    }),
    seeded,
  );
});

test('nothing is passed on beyond a missing message', () => {
  fc.assert(
    fc.property(transactions, cutting, fc.nat(), (all, options, choice) => {
      const sent = write(all, options);
      const lost = choice % sent.length;
      expect(sequence(sent.toSpliced(lost, 1)).taken).toEqual(sent.slice(0, lost));
    }),
    seeded,
  );
});

test('any damage to a message is noticed', () => {
  const [{ bytes }] = write([[{ table: 0, value: 'text' }]], { pack: 1, maxBodyBytes: 999 });
  for (let at = 0; at < bytes.length; at++) {
    const damaged = Buffer.from(bytes);
    damaged[at] ^= 0x10;
    expect(() => decodeEnvelope(damaged)).toThrow(at === 2 ? /format version 17/ : UnreadableMessage);
    expect(() => decodeEnvelope(bytes.subarray(0, at))).toThrow(UnreadableMessage);
  }
});

test('a damaged body is read or refused, and never crashes the reader', () => {
  const body = write(
    [
      [
        { table: 0, value: 'text' },
        { table: 1, value: null },
      ],
    ],
    { pack: 1, maxBodyBytes: 999 },
  )[0].bytes.subarray(HEADER_BYTES);
  let refused = 0;
  fc.assert(
    fc.property(fc.nat(body.length - 1), fc.nat(255), (at, byte) => {
      const damaged = Buffer.from(body);
      damaged[at] = byte;
      try {
        for (const { start, end, shape } of new RecordReader().readWhole(damaged).changes)
          new ImageReader().read(damaged, start, end, shape);
      } catch (error) {
        expect(error).toBeInstanceOf(UnreadableMessage);
        refused++;
      }
    }),
    { ...seeded, numRuns: 2000 },
  );
  expect(refused).toBeGreaterThan(100);
});

test('format version 1 stays as it is', () => {
  const messages = [];
  const writer = new MessageWriter(
    { installation: 0x0123456789abcdefn, epoch: 3, after: 5n, pack: 1, maxBodyBytes: 999 },
    (_, bytes) => messages.push(bytes),
  );
  const bytes = Buffer.concat([image('K', ['1', null]), image('N', ['2', undefined])]);
  writer.change(
    { position: (1n << 100n) + 9n, commitTime: 1_700_000_000_000_001, id: 42n },
    UPDATE,
    shapes[0],
    bytes,
    0,
    bytes.length,
  );
  vi.spyOn(Date, 'now').mockReturnValueOnce(1_700_000_000_002);
  writer.commit();
  expect(messages[0].toString('base64')).toMatchInlineSnapshot(
    `"UVIBAFtswIsBI0VniavN7wAAAAAAAAAAAAAAAAAAAAUAAAAQAAAAAAAAAAAAAAAJAAAAAwAAAAAAAAABAAAAAUMYKJBgeQAEAAAAXkMYKJBgeR9AQgAAACAAAAAQAAAAAAAAAAAAAAAJQxgokGB5AAQAAAAAAAAAKlMAAAAXAAAAAPgm7mXwkmEAAExpZAAAAEt2AABVAAAAGAAAAABLAAJ0AAAAATFuTgACdAAAAAEydQ=="`,
  );
  const body = messages[0].subarray(HEADER_BYTES);
  const [{ start, end, shape, transaction }] = new RecordReader().readWhole(body).changes;
  const images = new ImageReader();
  images.read(body, start, end, shape);
  expect(images.values(body, shape)).toEqual({ before: { id: '1' }, after: { id: '2' } });
  expect(transaction).toEqual({ position: (1n << 100n) + 9n, commitTime: 1_700_000_000_000_001, id: 42n });
});

test("the server's frames come out the same however the socket cuts them", () => {
  fc.assert(
    fc.property(
      fc.array(fc.uint8Array({ maxLength: 40 })),
      fc.infiniteStream(fc.integer({ min: 1, max: 30 })),
      (contents, cuts) => {
        const stream = Buffer.concat(
          contents.flatMap((bytes) => [Buffer.from([0x64, 0, 0, 0, bytes.length + 4]), bytes]),
        );
        const frames = new FrameReader();
        const seen = [];
        for (let at = 0; at < stream.length; ) {
          const chunk = stream.subarray(at, at + cuts.next().value);
          at += chunk.length;
          frames.push(chunk);
          while (frames.next()) seen.push(Uint8Array.from(frames.bytes.subarray(frames.start, frames.end)));
        }
        expect(seen).toEqual(contents);
      },
    ),
    seeded,
  );
});

test('the spool keeps to its memory budget and gives every body back', () => {
  fc.assert(
    fc.property(
      fc.array(fc.uint8Array({ minLength: 1, maxLength: 50 }), { maxLength: 20, size: 'max' }),
      (contents) => {
        const spool = new Spool(100);
        const bodies = contents.map((bytes) => spool.put(Buffer.from(bytes)));
        expect(spool.memoryBytes).toBeLessThanOrEqual(100);
        expect(spool.join(bodies)).toEqual(Buffer.concat(contents));
        for (const body of bodies) spool.free(body);
        expect(spool.memoryBytes).toBe(0);
      },
    ),
    { ...seeded, numRuns: 50 },
  );
});

test('a row too long for a string is named as such, and no other error is', () => {
  const thrownBy = (work: () => unknown) => {
    try {
      work();
    } catch (error) {
      return error;
    }
  };
  const length = constants.MAX_STRING_LENGTH + 1;
  for (const work of [() => Buffer.alloc(length).toString('latin1'), () => 'x'.repeat(length)])
    expect(messageOf(thrownBy(work))).toContain('over 512 MB');
  expect(isTooLong(thrownBy(() => new Array(-1)))).toBe(false);
});
