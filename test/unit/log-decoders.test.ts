import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { tokenize } from '../../libs/engines/mysql/binlog/statement.ts';
import { GtidSet } from '../../libs/engines/mysql/gtid-set.ts';
import { PgOutputDecoder } from '../../libs/engines/postgres/pgoutput.ts';

const seeded = { seed: 1, numRuns: 300 };
const cString = (text: string) => Buffer.from(`${text}\0`);
const int = (value: number | bigint, bytes: number) =>
  Buffer.from(
    BigInt(value)
      .toString(16)
      .padStart(2 * bytes, '0'),
    'hex',
  );

function pgoutput() {
  const handler = { begin: vi.fn(), change: vi.fn(), marker: vi.fn(), commit: vi.fn() };
  const decoder = new PgOutputDecoder('ours', { describe: async (logged) => logged } as never, handler as never);
  const decode = (tag: string, ...parts: Buffer[]) => {
    const bytes = Buffer.concat([Buffer.from(`..${tag}`), ...parts]);
    return decoder.decode(bytes, 2, bytes.length);
  };
  return { handler, decode };
}

test("any of pgoutput's transactions, tables and markers is read as it was written", async () => {
  const name = fc.string({ unit: 'grapheme' }).filter((text) => !text.includes('\0'));
  const id = fc.integer({ min: 0, max: 2 ** 32 - 1 });
  const column = fc.record({ name, identity: fc.boolean(), typeId: id, modifier: fc.nat() });
  await fc.assert(
    fc.asyncProperty(
      fc.bigInt(0n, 2n ** 64n - 1n),
      id,
      name,
      fc.array(column),
      name,
      async (position, oid, table, columns, text) => {
        const { handler, decode } = pgoutput();
        const described = columns.flatMap((one) => [
          int(Number(one.identity), 1),
          cString(one.name),
          int(one.typeId, 4),
          int(one.modifier, 4),
        ]);
        await decode('B', int(position, 8), int(0, 8), int(oid, 4));
        await decode(
          'R',
          int(oid, 4),
          cString('s'),
          cString(table),
          Buffer.from('d'),
          int(columns.length, 2),
          ...described,
        );
        await decode('I', int(oid, 4), Buffer.from('row'));
        for (const prefix of ['ours', 'theirs'])
          await decode('M', int(1, 1), int(0, 8), cString(prefix), int(Buffer.byteLength(text), 4), Buffer.from(text));
        expect(handler.begin.mock.calls).toEqual([
          [{ position, id: BigInt(oid), commitTime: Date.UTC(2000, 0) * 1000 }],
        ]);
        const [[, relation, bytes, start, end]] = handler.change.mock.calls;
        expect([relation, bytes.toString('utf8', start, end)]).toMatchObject([
          { id: String(oid), name: table, columns },
          'row',
        ]);
        expect(handler.marker.mock.calls).toEqual([[text]]);
      },
    ),
    seeded,
  );
});

test('a stray stream abort is passed over, and an unknown message never is', () => {
  const { decode } = pgoutput();
  expect(decode('A', int(1, 4), int(1, 4))).toBeUndefined();
  expect(() => decode('Z')).toThrow('unknown type');
  expect(() => decode('I', int(7, 4))).toThrow('before describing it');
});

test('a set of GTIDs is the same in whatever order it grew, and reads back from its text', () => {
  fc.assert(
    fc.property(fc.uniqueArray(fc.bigInt(1n, 30n), { minLength: 1 }), (numbers) => {
      const grown = (all: bigint[]) => {
        const set = new GtidSet();
        for (const number of all) set.add('ab'.repeat(16), number);
        return set;
      };
      const set = grown(numbers);
      expect(String(set)).toBe(String(grown(numbers.toSorted((a, b) => Number(a - b)))));
      expect([GtidSet.parse(String(set)).size, GtidSet.parse(String(set)).encode()]).toEqual([
        BigInt(numbers.length),
        set.encode(),
      ]);
    }),
    seeded,
  );
});

test('no name, string or comment in a logged statement is taken for one of its words', () => {
  const awkward = fc.string({ unit: fc.constantFrom(...'`\'"\\ .,()#-/a\n', 'DROP', '/*!'), minLength: 1 });
  fc.assert(
    fc.property(awkward, awkward, (name, text) => {
      const statement = `/* ${text} */ TRUNCATE \`${name.replaceAll('`', '``')}\` '${text.replace(/['\\]/g, '\\$&')}'`;
      fc.pre(!text.includes('/*'));
      expect(tokenize(statement)).toEqual([
        { text: 'TRUNCATE', word: 'TRUNCATE' },
        { text: name, word: '' },
      ]);
    }),
    seeded,
  );
});
