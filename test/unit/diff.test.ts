import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { Balance } from '../../libs/diff/balance.ts';
import { eachLine, formatLine, parseLine } from '../../libs/engines/lines.ts';
import { parseTime } from '../../libs/operations/parse.ts';
import { seededIntegers } from '../support/random.ts';

test.for([1, 2, 3])(
  'a balance leaves exactly the surplus, each key in one part, however little memory it has: seed %i',
  (seed) => {
    const draw = seededIntegers(seed);
    const keyOf = (line: string) => line.split('\t')[0];
    const balance = new Balance(keyOf, [300, 20_000, 10_000_000][seed - 1]);
    const expected = new Map<string, number>();
    for (let i = 0; i < 4000; i++) {
      const [line, copies] = [`${draw(900)}\t${draw(3)}`, draw(2) * 2 - 1];
      balance.add(line, copies);
      expected.set(line, (expected.get(line) ?? 0) + copies);
    }
    const parts = [...balance.remainder()];
    balance.close();
    expect(parts.flatMap((part) => [...part]).sort()).toEqual(
      [...expected].filter(([, copies]) => copies !== 0).sort(),
    );
    const keys = parts.flatMap((part) => [...new Set([...part.keys()].map(keyOf))]);
    expect(keys.length).toBe(new Set(keys).size);
    expect(parts.length > 1).toBe(seed < 3);
  },
);

test('rows survive being written as lines and cut anywhere', async () => {
  const draw = seededIntegers(4);
  const pieces = ['\\', 'N', '\t', '\n', '\r', '\b', '\0', 'é', '😀', '\u2028', 'n'];
  const value = () =>
    draw(5) === 0 ? null : Array.from({ length: draw(5) }, () => pieces[draw(pieces.length)]).join('');
  const rows = Array.from({ length: 300 }, () => [value(), value()]);
  const bytes = Buffer.from(rows.map((row) => `${formatLine(row)}\n`).join(''));
  const cuts = [];
  for (let at = 0; at < bytes.length; at += cuts.at(-1).length) cuts.push(bytes.subarray(at, at + 1 + draw(20)));
  const read = [];
  await eachLine(Readable.from(cuts), (line) => read.push(parseLine(line)));
  expect(read).toEqual(rows);
});

test('a time needs a zone and a real date, and keeps its microseconds', () => {
  const noon = Date.UTC(2027, 4, 6, 12) * 1000;
  const times = ['2027-05-06T12:00Z', '2027-05-06 14:00:00+02', '2027-05-06T06:30-05:30', '2027-05-06T12:00:00.00125Z'];
  expect(times.map(parseTime)).toEqual([noon, noon, noon, noon + 1250]);
  for (const text of ['2027-05-06T12:00', '2027-02-30T12:00Z', '2027-05-06', 'noon', ''])
    expect(() => parseTime(text), text).toThrow('is not a time with a zone');
});
