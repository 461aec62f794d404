import fc from 'fast-check';
import { expect, test } from 'vitest';
import { floatText } from '../../libs/engines/common/floats.ts';
import { translate } from '../../libs/engines/db2/errors.ts';
import { db2Fitter, typed } from '../../libs/engines/db2/parameters.ts';
import { KeyedRewind, KeylessRewind } from '../../libs/engines/db2/rewind.ts';
import { columnType } from '../../libs/engines/db2/types.ts';
import { parseUrl } from '../../libs/engines/db2/url.ts';
import { decimalText, textOf } from '../../libs/engines/db2/values.ts';

const seeded = { seed: 2, numRuns: 2000 };
const sorted = (rows) => rows.map((row) => JSON.stringify(row)).sort();
const small = (max: number) => fc.integer({ min: 0, max });

function column(typename: string, length: number, more = {}) {
  const row = { typeschema: 'SYSIBM', typename, length: `${length}`, scale: '0', codepage: '1208', ...more };
  return { name: 'C', ...columnType({ typestringunits: null, stringunitslength: null, ...row }) };
}

test('a table with a key is rewound to its position, whenever the scan saw each key', () => {
  const statement = fc.record({ kind: fc.constantFrom('put', 'delete', 'shift'), key: small(4), value: small(2) });
  const history = fc.array(fc.array(statement, { maxLength: 3 }), { maxLength: 5 });
  let exact = 0;
  fc.assert(
    fc.property(
      fc.array(small(2), { maxLength: 5 }),
      history,
      fc.infiniteStream(small(5)),
      (values, commits, moments) => {
        const states = [new Map(values.map((value, key) => [key, value]))];
        const movements = [];
        for (const [commit, statements] of commits.entries()) {
          const rows = new Map(states.at(-1));
          const note = (arrives, moved, ...row) =>
            movements.push({ commit: BigInt(commit), arrives, moved, row: row.map(String) });
          for (const { kind, key, value } of statements) {
            if (kind === 'shift') {
              // UPDATE t SET id = id + 1 WHERE id >= key, in either order.
              const moving = [...rows].filter(([id]) => id >= key).sort(([a], [b]) => (value ? a - b : b - a));
              for (const [id] of moving) rows.delete(id);
              for (const [id, kept] of moving) {
                note(false, true, id, kept);
                note(true, true, id + 1, kept);
                rows.set(id + 1, kept);
              }
              continue;
            }
            if (rows.has(key)) note(false, false, key, rows.get(key));
            rows.delete(key);
            if (kind === 'put') note(true, false, key, rows.set(key, value).get(key));
          }
          states.push(rows);
        }
        const scanned = Array.from({ length: 20 }, (_, key) => [
          key,
          states[moments.next().value % states.length].get(key),
        ])
          .filter(([, value]) => value !== undefined)
          .map((row) => row.map(String));
        const rewind = new KeyedRewind([0]);
        let originals: unknown[];
        try {
          originals = movements.filter((one) => rewind.isOriginal(one)).map(({ row }) => row);
        } catch (error) {
          expect(error).toMatchObject({ sqlState: '40001', transient: true });
          return;
        }
        exact++;
        const rows = [...scanned.filter((row) => rewind.isUntouched(row)), ...originals];
        expect(sorted(rows)).toEqual(sorted([...states[0]].map((row) => row.map(String))));
      },
    ),
    seeded,
  );
  expect(exact).toBeGreaterThan(0.8 * seeded.numRuns);
});

test('a table with no key is rewound by counting, over as many scans as it takes', () => {
  const changes = fc.array(fc.tuple(small(3), fc.boolean()), { maxLength: 4 });
  const scan = fc.record({ before: changes, during: changes, seen: fc.array(fc.boolean(), { minLength: 4 }) });
  fc.assert(
    fc.property(fc.array(small(3)), fc.array(scan, { maxLength: 3 }), (values, scans) => {
      const counts = [0, 1, 2, 3].map((value) => values.filter((one) => one === value).length);
      const movements = [];
      const change = ([value, arrives], also?: number[]) => {
        if (!arrives && counts[value] === 0) return;
        for (const tally of also ? [counts, also] : [counts]) tally[value] += arrives ? 1 : -1;
        movements.push({ commit: BigInt(movements.length + 1), arrives, moved: false, row: [`${value}`] });
      };
      const rows = [];
      let unsure: Set<string> | undefined;
      for (const { before, during, seen } of [...scans, { before: [], during: [], seen: [] }]) {
        for (const one of before) change(one);
        const rewind = new KeylessRewind(BigInt(movements.length), unsure);
        const scanned = [...counts];
        for (const [i, one] of during.entries()) change(one, seen[i] ? scanned : undefined);
        for (const one of movements) rewind.add(one);
        const found = scanned.flatMap((count, value) => Array(Math.max(count, 0)).fill([`${value}`]));
        rows.push(...found.filter((row) => rewind.wasThere(row)), ...rewind.departed());
        unsure = rewind.unsure;
      }
      expect(sorted(rows)).toEqual(sorted(values.map((value) => [`${value}`])));
    }),
    seeded,
  );
});

test("numbers and times are read in PostgreSQL's forms", () => {
  const decimals = {
    '.50': '0.50',
    '-,5': '-0.5',
    '0012.': '12',
    '1.20E+4': '12000',
    '1.5E-7': '0.00000015',
    '-0.00': '0.00',
  };
  for (const [given, expected] of Object.entries({ ...decimals, sNaN: 'NaN', '-Infinity': '-Infinity' }))
    expect(decimalText(given)).toBe(expected);
  expect([0.1, 1e6, 1e-5].map((value) => floatText(Math.fround(value), 4))).toEqual(['0.1', '1e+06', '1e-05']);
  expect([1e14, 1e15, 0.0001].map((value) => floatText(value))).toEqual(['100000000000000', '1e+15', '0.0001']);
  const finite = { noNaN: true, noDefaultInfinity: true };
  fc.assert(
    fc.property(fc.float(finite), fc.double(finite), (single, double) => {
      expect([Math.fround(Number(floatText(single, 4))), Number(floatText(double))]).toEqual([single, double]);
    }),
    seeded,
  );
  const timestamp = column('TIMESTAMP', 13, { scale: '12' });
  expect(['2024-05-06-07.08.10', '2024-05-06-07.08.10.000000000010'].map((cell) => textOf(timestamp, cell))).toEqual([
    '2024-05-06 07:08:10',
    '2024-05-06 07:08:10.00000000001',
  ]);
  expect(() => textOf(column('VARCHAR', 5), Buffer.from([0xe9]))).toThrow('not UTF-8');
});

test('a value that Db2 would change is refused', () => {
  const refusals = [
    [column('VARCHAR', 4), 'ééé', '22001'],
    [column('VARCHAR', 4), 'abcd ', '22001'],
    [column('VARGRAPHIC', 1, { codepage: '1200' }), '😀', '22001'],
    [column('CHARACTER', 4, { codepage: '0' }), '\\x01', '22001'],
    [column('DECFLOAT', 8), '1.2345678901234567', '22003'],
    [column('DECFLOAT', 16), `1${'0'.repeat(7000)}`, '22003'],
    [column('DOUBLE', 8), 'NaN', '22003'],
    [column('DOUBLE', 8), '5e-324', '22003'],
    [column('REAL', 4), '1e+39', '22003'],
    [column('TIME', 3), '07:08:09.5', '22003'],
  ];
  for (const [target, value, sqlState] of refusals)
    expect(() => db2Fitter(target)(value), target.type).toThrow(expect.objectContaining({ sqlState }));
  const decfloat = column('DECFLOAT', 16);
  const bound = (value: string) => typed(decfloat, db2Fitter(decfloat)(value)).values[0];
  expect(['1.50', 'NaN', `-0.${'0'.repeat(50)}12`, `3${'0'.repeat(50)}`].map(bound)).toEqual([
    '1.50',
    'NaN',
    '-12E-52',
    '3E50',
  ]);
});

test('a URL becomes a connection string, or is refused without being quoted', () => {
  expect(parseUrl('db2://app:p%40ss@db.example/sample?captureSchema=asncdc&sslmode=require')).toEqual({
    connectionString:
      'DATABASE=sample;HOSTNAME=db.example;PORT=50000;PROTOCOL=TCPIP;UID=app;PWD=p@ss;ConnectTimeout=15;Security=SSL;SSLClientHostnameValidation=BASIC;',
    user: 'APP',
    currentSchema: 'APP',
    captureSchema: 'ASNCDC',
  });
  for (const rest of ['%3BSecurity=@h/d', '%@h/d', '@h', '@h/d?Security=SSL', '@h/d?sslmode=no-verify'])
    expect(() => parseUrl(`db2://app:secret${rest}`), rest).toThrow(/^(?!.*secret).*(URL|client)/);
});

test('errors get the shared codes, and their messages no values', () => {
  const of = (sqlcode: number, sqlstate: string, text = '') =>
    translate({ message: `[IBM][CLI Driver] ${text}\n`, sqlcode, sqlstate });
  const errors = [
    of(-532, '23504'),
    of(-911, '40001', 'Reason code "68".'),
    of(-911, '40001'),
    of(-30082, '08001'),
    of(-964, '57011'),
  ];
  expect(errors.map(({ sqlState, transient }) => `${sqlState} ${transient}`)).toEqual([
    '23503 false',
    '55P03 true',
    '40P01 true',
    '28P01 false',
    '57011 true',
  ]);
  expect(of(-433, '22001', 'Value "private" is too long.')).toMatchObject({
    message: 'Value "…" is too long.',
    detail: 'Value "private" is too long.',
  });
});
