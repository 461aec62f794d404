import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { floatText } from '../../libs/engines/common/floats.ts';
import { effectOfDdl } from '../../libs/engines/oracle/ddl.ts';
import { translate } from '../../libs/engines/oracle/errors.ts';
import { oracleFitter } from '../../libs/engines/oracle/fitters.ts';
import { findGap, planPass } from '../../libs/engines/oracle/redo-logs.ts';
import { parseRedo, UnreadableRedo } from '../../libs/engines/oracle/redo-parser.ts';
import { fromStored } from '../../libs/engines/oracle/stored-values.ts';
import { TransactionBuffer } from '../../libs/engines/oracle/transaction-buffer.ts';
import { connectionAttributes } from '../../libs/engines/oracle/url.ts';
import { fromOracle, toOracleMoment } from '../../libs/engines/oracle/values.ts';
import { Spool } from '../../libs/runtime/spool.ts';

const SEEDED = { seed: 19, numRuns: 150 };
const text = (value: string) => ({ form: 'text', text: value });
const column = (kind, baseType, more = {}) => ({ name: 'C', kind, baseType, type: baseType, ...more });

describe('the SQL_REDO parser', () => {
  const quoted = (value: string) => `'${value.replaceAll("'", "''")}'`;
  const tricky = fc
    .array(
      fc.oneof(
        fc.constantFrom("'", '"', ',', ')', ';', '\\', ' and ', ' || ', 'NULL', '"A" = ', '\n'),
        fc.string({ unit: 'binary', maxLength: 3 }),
      ),
    )
    .map((parts) => parts.join(''));
  const unistr = (value: string) =>
    `UNISTR(${quoted(value.replace(/[^ -[\]-~]/g, (unit) => `\\${unit.charCodeAt(0).toString(16).padStart(4, '0')}`))})`;
  const value = fc.oneof(
    fc.constant(['NULL', null]),
    fc.constant(['EMPTY_CLOB()', { form: 'lob' }]),
    fc.constant(['Unsupported Type', { form: 'unknown' }]),
    tricky.map((one) => [quoted(one), text(one)]),
    fc.tuple(tricky, tricky).map(([a, b]) => [`${unistr(a)} || ${unistr(b)}`, text(a + b)]),
    tricky.map((one) => [`TO_DATE(${quoted(one)}, 'YYYY')`, text(one)]),
    fc
      .uint8Array()
      .map((bytes) => Buffer.from(bytes).toString('hex'))
      .map((hex) => [`HEXTORAW('${hex}')`, { form: 'hex', text: hex }]),
  );
  const name = tricky.map((one) => one.replaceAll('"', '') || 'A');
  const row = fc.uniqueArray(fc.tuple(name, value), { minLength: 1, selector: ([one]) => one });
  const statement = fc
    .tuple(fc.constantFrom('insert', 'update', 'delete'), row, row, fc.boolean())
    .map(([verb, set, where, aliased]) => {
      const [alias, prefix] = aliased ? [' a', 'a.'] : ['', ''];
      const conditions = where
        .map(([one, [sql]]) => `${prefix}"${one}" ${sql === 'NULL' ? 'IS' : '='} ${sql}`)
        .join(' and ');
      const sql = {
        insert: `insert into "O"."T"(${set.map(([one]) => `"${one}"`)}) values (${set.map(([, [one]]) => one)});`,
        update: `update "O"."T"${alias} set ${set.map(([one, [given]]) => `${prefix}"${one}" = ${given}`).join(', ')} where ${conditions};`,
        delete: `delete from "O"."T"${alias} where ${conditions} and ROWID = 'AAAR+oAAFAAAARf/CG';`,
      }[verb];
      const mapOf = (pairs) => new Map(pairs.map(([one, [, parsed]]) => [one, parsed]));
      return {
        sql,
        parsed: { verb, set: mapOf(verb === 'delete' ? [] : set), where: mapOf(verb === 'insert' ? [] : where) },
      };
    });

  test('gives back any names and values', () => {
    fc.assert(
      fc.property(statement, ({ sql, parsed }) => void expect(parseRedo(sql)).toEqual(parsed)),
      SEEDED,
    );
  });

  test('refuses an insert that is cut short anywhere, and never quotes it', () => {
    const inserts = statement.filter(({ parsed }) => parsed.verb === 'insert');
    fc.assert(
      fc.property(inserts, fc.nat(), ({ sql }, cut) => {
        expect(() => parseRedo(sql.slice(0, cut % (sql.length - 1)))).toThrow(
          /^LogMiner's SQL cannot be read at character \d+$/,
        );
      }),
      SEEDED,
    );
  });

  test.each([
    `insert into "O"."T"("A","B") values ('it's','b');`,
    `insert into "O"."T"("A","B") values ('a','b','c');`,
    `insert into "O"."T"("A","A") values ('a','b');`,
    `insert into "O"."T"("A") values (SYSDATE);`,
    `insert into "O"."T"("A") values (UNISTR('\\12'));`,
    `insert into "O"."T"("A") values (HEXTORAW('abc'));`,
    `delete from "O"."T" where "A" = '1' or "A" = '2';`,
    `delete from "O"."T"; delete from "O"."U";`,
  ])('refuses %s', (sql) => expect(() => parseRedo(sql)).toThrow(UnreadableRedo));

  test('reads which LOB is selected, and of which row', () => {
    const sql = `DECLARE \n loc_c CLOB; \n buf_c VARCHAR2(6174); \nBEGIN\n select "BODY" into loc_nc from "O"."T" where "ID" = '2' and "N" IS NULL for update;\nEND;`;
    expect(parseRedo(sql)).toEqual({
      verb: 'lob',
      set: new Map([['BODY', { form: 'lob' }]]),
      where: new Map([
        ['ID', text('2')],
        ['N', null],
      ]),
    });
  });
});

describe('values', () => {
  const zoned = column('timestamptz', 'TIMESTAMP WITH TIME ZONE');

  test.each([
    [column('decimal', 'NUMBER'), '-.5', '-0.5'],
    [column('decimal', 'NUMBER'), '1.2500000000E+45', `125${'0'.repeat(43)}`],
    [column('decimal', 'NUMBER'), '1E-130', `0.${'0'.repeat(129)}1`],
    [column('decimal', 'NUMBER', { scale: 2 }), '100', '100.00'],
    [column('decimal', 'NUMBER', { scale: -2 }), '100', '100'],
    [column('float', 'BINARY_FLOAT', { size: 4 }), '3.1400001E+000', '3.14'],
    [column('float', 'BINARY_DOUBLE', { size: 8 }), '-Inf', '-Infinity'],
    [column('float', 'BINARY_DOUBLE', { size: 8 }), 'Nan', 'NaN'],
    [column('timestamp', 'DATE'), '-4712-01-01 00:00:00', '4712-01-01 00:00:00 BC'],
    [column('timestamp', 'TIMESTAMP'), ' 2024-05-06 07:08:00.', '2024-05-06 07:08:00'],
    [zoned, ' 0001-01-01 00:30:00.123456789 +01:00', '0001-12-31 23:30:00.123456789+00 BC'],
    [zoned, ' 1582-10-04 23:30:00. -01:00', '1582-10-15 00:30:00+00'],
    [column('other', 'INTERVAL DAY TO SECOND'), '-001 02:03:04.560', '-1 02:03:04.56'],
    [column('other', 'INTERVAL YEAR TO MONTH'), '+00-06', '+0-06'],
  ])('%j %s', (type, given, expected) => expect(fromOracle(type, given)).toBe(expected));

  test('a time in any zone becomes the same instant in UTC, and is written back as it was read', () => {
    const instants = fc.date({ min: new Date('1583-01-01'), max: new Date('9999-12-30'), noInvalidDate: true });
    fc.assert(
      fc.property(instants, fc.integer({ min: -12 * 60, max: 14 * 60 }), (instant, minutes) => {
        const written = (date: Date) => date.toISOString().replace('T', ' ').slice(0, -1);
        const zone = `${minutes < 0 ? '-' : '+'}${new Date(Math.abs(minutes) * 60_000).toISOString().slice(11, 16)}`;
        const read = fromOracle(zoned, ` ${written(new Date(+instant + minutes * 60_000))} ${zone}`);
        expect(toOracleMoment(read)).toBe(`${written(instant)}000000`);
      }),
      SEEDED,
    );
  });

  test('every single-precision float reads back as itself', () => {
    fc.assert(
      fc.property(fc.float(), (value) => void expect(Math.fround(Number(floatText(value, 4)))).toBe(value)),
      SEEDED,
    );
  });

  test.each([
    [column('decimal', 'NUMBER'), 'c3075553', '68482'],
    [column('decimal', 'NUMBER'), '80', '0'],
    [column('decimal', 'NUMBER'), 'c033', '0.5'],
    [column('decimal', 'NUMBER'), '3d644e3866', '-123.45'],
    [column('timestamp', 'DATE'), '787b0b08062501', '2023-11-08 05:36:00'],
    [column('timestamp', 'TIMESTAMP'), '7879081f123c24119557c0', '2021-08-31 17:59:35.295'],
    [column('float', 'BINARY_FLOAT', { size: 4 }), 'bf800000', '1'],
    [column('float', 'BINARY_DOUBLE', { size: 8 }), '400fffffffffffff', '-1'],
  ])('stored %j %s', (type, hex, expected) =>
    expect(fromStored(type, Buffer.from(hex, 'hex'), 'AL32UTF8')).toBe(expected),
  );

  test.each([
    [column('text', 'VARCHAR2'), 'x', ''],
    [column('binary', 'RAW'), '\\x00', '\\x'],
    [column('text', 'VARCHAR2'), 'é €', '日'],
    [column('decimal', 'NUMBER'), `0.${'3'.repeat(40)}`, `3.${'3'.repeat(39)}`],
    [column('decimal', 'NUMBER'), `0.${'0'.repeat(129)}1`, `0.${'0'.repeat(130)}1`],
    [column('decimal', 'FLOAT', { type: 'FLOAT(5)' }), '120', '123'],
    [column('float', 'BINARY_DOUBLE'), '0', '-0'],
    [column('timestamp', 'DATE', { scale: 0 }), '0044-03-15 12:00:00 BC', '1582-10-10 00:00:00'],
    [
      column('other', 'INTERVAL DAY TO SECOND', { type: 'INTERVAL DAY(2) TO SECOND(1)' }),
      '+1 00:00:00.5',
      '+1 00:00:00.55',
    ],
  ])('%j takes %s and refuses "%s"', (type, fits, misfit) => {
    const fit = oracleFitter(type, 'WE8MSWIN1252');
    expect(fit(fits)).toBe(fits);
    expect(() => fit(misfit)).toThrow(expect.objectContaining({ sqlState: expect.stringMatching(/^22/) }));
  });
});

describe('the transaction buffer', () => {
  const inverse = { insert: 'delete', delete: 'insert', update: 'update' };

  test('keeps what savepoints leave, in order, with little of it in memory', () => {
    const write = fc.record({
      action: fc.constantFrom('insert', 'update', 'delete'),
      row: fc.nat(3),
      size: fc.constantFrom(1, 40_000),
    });
    fc.assert(
      fc.property(
        fc.array(fc.oneof({ arbitrary: write, weight: 5 }, { arbitrary: fc.nat(12), weight: 1 }), {
          size: 'medium',
          maxLength: 60,
        }),
        (steps) => {
          const spool = new Spool(100_000);
          const buffer = new TransactionBuffer(spool);
          const transaction = buffer.of('0100020003000000', 1n);
          const kept = [];
          for (const [n, step] of steps.entries()) {
            if (typeof step === 'number') {
              for (const change of kept.splice(Math.max(0, kept.length - step)).reverse())
                buffer.of('01000200ffffffff', 2n).undo({ ...change, action: inverse[change.action], text: '' });
            } else {
              kept.push({
                action: step.action,
                tableId: '7',
                rowId: `row${step.row}`,
                text: `${n}é`.padEnd(step.size),
              });
              transaction.add(kept.at(-1));
            }
          }
          expect([...transaction].map((change) => change.text.trim())).toEqual(
            kept.map((change) => change.text.trim()),
          );
          expect(spool.memoryBytes).toBeLessThanOrEqual(100_000);
          transaction.free();
          expect(spool.memoryBytes).toBe(0);
          buffer.close();
        },
      ),
      { ...SEEDED, numRuns: 60 },
    );
  });

  test('cancels the rows of an array insert in the order they were made, across blocks', () => {
    const transaction = new TransactionBuffer().of('01', 1n);
    const change = (action, row) => ({ action, tableId: '7', rowId: `row${row}`, text: 'x'.repeat(30_000) });
    for (let row = 0; row < 20; row++) transaction.add(change('insert', row));
    for (let row = 2; row < 20; row++) transaction.undo(change('delete', row));
    expect([...transaction].map(({ rowId }) => rowId)).toEqual(['row0', 'row1']);
  });

  test('a transaction whose end was never logged stops holding the restart point back', () => {
    const buffer = new TransactionBuffer();
    buffer.of('01', 5n).add({ action: 'insert', tableId: '7', rowId: 'a', text: 'kept' });
    buffer.of('02', 9n);
    expect(buffer.oldestScn).toBe(5n);
    buffer.forgetUpTo(8n);
    expect(buffer.oldestScn).toBe(9n);
    expect([...buffer.end('01')]).toHaveLength(1);
  });
});

test('a gap in the logs is found, in any thread', () => {
  const thread = (number, written, enabled = 1n, isOpen = true) => ({ thread: number, isOpen, enabled, written });
  const log = (number, sequence, first, next?) => ({ thread: number, sequence, first, next });
  const whole = [log(1, 4, 90n, 150n), log(1, 5, 150n, 170n), log(1, 6, 170n)];
  expect(findGap([thread(1, 200n)], whole, 100n)).toBeUndefined();
  expect(findGap([thread(1, 200n)], whole.slice(1), 100n)).toBe('sequence 4 of thread 1');
  expect(findGap([thread(1, 200n)], whole.toSpliced(1, 1), 100n)).toBe('sequence 5 of thread 1');
  expect(findGap([thread(1, 200n), thread(2, 120n, 1n, false)], whole, 100n)).toMatch(/thread 2/);
  expect(findGap([thread(1, 200n), thread(2, 80n, 1n, false)], whole, 100n)).toBeUndefined();
  expect(findGap([thread(1, 200n), thread(2, 200n, 160n)], [...whole, log(2, 1, 160n)], 100n)).toBeUndefined();
  expect(planPass(whole, 100n, 199n)).toEqual({ logs: [whole[0]], after: 100n, upTo: 149n, isSealed: true });
});

test.each([
  ['/* drop partition */ TRUNCATE  table t drop storage;', 'truncate'],
  ['alter table t\n truncate partition p1;', 'unlogged'],
  ['ALTER TABLE t EXCHANGE SUBPARTITION p WITH TABLE u;', 'unlogged'],
  ['alter table "drop partition" add c number;', undefined],
  ["comment on table t is 'truncate table';", undefined],
])('the DDL %j', (sql, action) => expect(effectOfDdl(sql)?.action).toBe(action));

test.each([
  ['alter table s.t rename column a$1 to "b c";', { renamedColumns: [['A$1', 'b c']] }],
  ['alter table t drop (a, "b") cascade constraints;', { droppedColumns: ['A', 'b'] }],
  ['alter table t set unused column a;', { droppedColumns: ['A'] }],
])('the hints of %j', (sql, hints) => expect(JSON.parse(effectOfDdl(sql).text)).toEqual(hints));

test('errors keep values out of their message, and say whether to try again', () => {
  const of = (errorNum, message, code = message.split(':')[0]) =>
    translate(Object.assign(new Error(message), { errorNum, code }));
  const duplicate = of(
    1,
    'ORA-00001: unique constraint (S.PK) violated\nORA-03301: row with column values (ID:77) already exists',
  );
  expect(duplicate).toMatchObject({
    sqlState: '23505',
    transient: false,
    message: 'ORA-00001: unique constraint (S.PK) violated',
  });
  expect(duplicate.detail).toContain('77');
  expect(of(1722, "ORA-01722: unable to convert string value containing 'Z' to a number").message).not.toContain("'Z'");
  expect(
    [of(60, 'ORA-00060: deadlock'), of(3113, 'NJS-500: closed'), of(1017, 'ORA-01017: denied')].map(
      ({ transient }) => transient,
    ),
  ).toEqual([true, true, false]);
});

test('a URL that asks for TLS gets it, and one that cannot be honoured is refused', () => {
  expect(connectionAttributes('oracle://c%23%23q:a+b%40@db/pdb.example?sslmode=verify-full')).toMatchObject({
    ...{ user: 'c##q', password: 'a+b@' },
    ...{ connectString: 'tcps://db:1521/pdb.example', sslServerDNMatch: true },
  });
  for (const url of [
    'oracle://c##q:secret@db/x',
    'oracle://q:secret@db',
    'oracle://q:secret@db/x?sslmode=no-verify',
    'oracle://q:secret@db/x?a=1',
  ])
    expect(() => connectionAttributes(url)).toThrow(
      expect.objectContaining({ message: expect.not.stringContaining('secret') }),
    );
});
