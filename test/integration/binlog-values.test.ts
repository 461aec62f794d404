import { text as readText } from 'node:stream/consumers';
import fc from 'fast-check';
import mysql from 'mysql2';
import { expect, onTestFinished, test } from 'vitest';
import { connect, connectWriter } from '../../libs/engines/registry.ts';
import { ImageReader } from '../../libs/wire/row-images.ts';
import { findMySql, MariaDbServer, UNSYNCED } from '../servers/mariadb.ts';
import { MariaDatabase, withKnownTypes } from '../support/maria-database.ts';

const digits = (most: number) => fc.stringMatching(new RegExp(`^[0-9]{1,${most}}$`), { size: 'max' });
const decimal = (whole: number, scale: number) =>
  fc.tuple(fc.constantFrom('', '-'), digits(whole), digits(scale)).map(([sign, a, b]) => `${sign}${a}.${b}`);
const quoted = (arbitrary) => arbitrary.map((value) => mysql.escape(value));
const moment = (min: string, max: string) =>
  fc
    .tuple(fc.date({ min: new Date(min), max: new Date(max), noInvalidDate: true }), digits(6))
    .map(([date, fraction]) => `'${date.toISOString().slice(0, 19)}.${fraction}'`);
const span = fc
  .tuple(fc.constantFrom('', '-'), fc.nat(837), fc.nat(59), digits(6))
  .map(([sign, h, m, fraction]) => `'${sign}${h}:${m}:${m}.${fraction}'`);
const hex = (maxLength: number) =>
  fc.uint8Array({ maxLength }).map((bytes) => `x'${Buffer.from(bytes).toString('hex')}'`);
const text = quoted(fc.string({ unit: 'binary', maxLength: 20 }));
const float = (arbitrary) => arbitrary({ noNaN: true, noDefaultInfinity: true }).map((value) => value.toExponential());
const each = (names: string[], make) => Object.fromEntries(names.map((name) => [name, make]));

const COMMON = {
  ...each(
    [
      'tinyint',
      'smallint unsigned',
      'year',
      'mediumint',
      'mediumint unsigned',
      'int',
      'bigint',
      'bigint unsigned',
      'bit(1)',
      'bit(33)',
    ],
    fc.oneof(fc.bigInt(-(2n ** 63n), 2n ** 64n), fc.integer(), fc.nat(2100)),
  ),
  'decimal(65, 30)': decimal(35, 30),
  'decimal(18, 9)': decimal(9, 9),
  'decimal(10, 0)': decimal(9, 1),
  'decimal(4, 4)': decimal(1, 4),
  float: float(fc.float),
  double: float(fc.double),
  ...each(['date', 'datetime', 'datetime(1)', 'datetime(4)', 'datetime(6)'], moment('1000-01-01', '9999-12-30')),
  ...each(['timestamp NULL', 'timestamp(5) NULL'], moment('1970-01-02', '2038-01-01')),
  ...each(['time', 'time(1)', 'time(3)', 'time(6)'], span),
  point: fc.nat().map((x) => `POINT(${x}, 1)`),
  ...each(
    [
      'char(20)',
      'char(255)',
      'varchar(300)',
      'tinytext',
      'varchar(30) CHARACTER SET utf32',
      'text CHARACTER SET utf16le',
    ],
    text,
  ),
  ...each(
    ['latin1', 'cp1251', 'big5', 'ujis', 'sjis', 'ucs2'].map((name) => `varchar(30) CHARACTER SET ${name}`),
    quoted(fc.string({ unit: fc.constantFrom(...'a\\é€Ж中丂ｶ ') })),
  ),
  ...each(['binary(8)', 'varbinary(300)', 'mediumblob'], hex(8)),
  [`set(${Array.from({ length: 40 }, (_, i) => `'s${i}'`)})`]: fc.bigInt(0n, 2n ** 40n - 1n),
  [`enum(${Array.from({ length: 300 }, (_, i) => `'e${i}'`)})`]: fc.integer({ min: 1, max: 300 }),
};
const OWN = {
  mariadb: { uuid: quoted(fc.uuid()), inet6: quoted(fc.ipV6()), inet4: quoted(fc.ipV4()), json: quoted(fc.json()) },
  mysql: {
    json: quoted(fc.json({ stringUnit: 'binary' })),
    'json NULL': fc.oneof(
      fc
        .tuple(decimal(9, 4), span, moment('1000-01-01', '9999-12-30'))
        .map(
          ([n, time, at]) =>
            `JSON_ARRAY(${n}, CAST(${time} AS TIME(6)), CAST(${at} AS DATETIME(6)), DATE(${at}), x'00ff')`,
        ),
      fc.constant(
        "JSON_OBJECT('long', REPEAT('x', 70000), 'n', 70000, 'u', 18446744073709551615, 'd', 1e15, 'e', 123456789012345e0)",
      ),
    ),
  },
};

test.for(['mariadb', 'mysql'] as const)(
  'any value reads the same from the log as from a snapshot, and is written back the same: %s',
  { timeout: 400_000 },
  async (flavour, { skip }) => {
    if (flavour === 'mysql' && !findMySql()) skip('it needs Docker, or QRELAY_TEST_MYSQLD to name a mysqld');
    const server = await MariaDbServer.start(UNSYNCED, flavour);
    const database = await MariaDatabase.create(server.port);
    const [db, writer] = [await connect(database.url), await connectWriter(database.url, {})];
    onTestFinished(async () => {
      await Promise.all([db.close(), writer.close(), database.close()]);
      await server.stop();
    });
    const columns = Object.entries({ ...COMMON, ...OWN[flavour] });
    const list = await withKnownTypes(server.port, columns.map(([type], i) => `c${i} ${type}`).join());
    await database.query(`CREATE TABLE t (id int PRIMARY KEY, ${list}); CREATE TABLE copy LIKE t`);
    const [table, copy] = await db.describe(['t', 'copy'].map((name) => ({ schema: database.name, name })));
    const rows = fc.sample(fc.tuple(...columns.map(([, values]) => fc.option(values))), {
      seed: Number(process.env.SEED ?? 1),
      numRuns: 300,
    });

    const logged: string[] = [];
    const { reader, keepLog } = await db.source.watch([{ table, key: ['id'] }], 'asn');
    const images = new ImageReader();
    const field = (value) => value?.replace(/[\\\t\n\r]/g, (special) => JSON.stringify(special).slice(1, -1)) ?? '\\N';
    let finish;
    const ids = new Set([table.id]);
    const stream = await keepLog({
      tableIds: () => ids,
      begin() {},
      change(_operation, relation, bytes, start, end) {
        if (logged.length === 0)
          expect(relation.columns.map(({ type, kind, size }) => [type, kind, size])).toEqual(
            table.columns.map(({ type, kind, size }) => [type, kind, size]),
          );
        images.read(bytes, start, end, relation);
        logged.push(
          Object.values(images.values(bytes, relation as never).after)
            .map(field)
            .join('\t'),
        );
      },
      unlogged: (_ids, reason) => expect.fail(reason),
      commit: () => finish(),
      caughtBreath: () => undefined,
    } as never);
    await database.query(
      `INSERT IGNORE INTO t VALUES ${rows.map((row, id) => `(${id}, ${row.map((value) => value ?? 'NULL')})`)}`,
    );
    await Promise.race([
      new Promise((resolve) => {
        finish = resolve;
      }),
      stream.start().then(() => stream.finished),
    ]);
    await stream.close();

    const names = table.columns.map(({ name }) => name);
    const read = async (from, consume) => {
      const snapshot = await db.source.openSnapshot(reader, [from], 1, new AbortController().signal);
      const results = [];
      for (const chunk of (await snapshot.readers[0].split(from)).chunks)
        results.push(await snapshot.readers[0].read(chunk, names, consume));
      await snapshot.close();
      return results;
    };
    const cells = (lines: string[]) =>
      lines.flatMap((line) =>
        line.split('\t').map((value, i) => `${table.columns[i].type.slice(0, 30)} ${i}: ${value}`),
      );
    const loaded = async (from) => cells((await read(from, readText)).join('').split('\n').slice(0, -1));
    const differences = (a: string[], b: string[]) =>
      a.flatMap((cell, i) => (cell === b[i] ? [] : [[cell.slice(0, 300), b[i]?.slice(0, 300)]])).slice(0, 10);
    expect(logged).toHaveLength(rows.length);
    expect(differences(cells(logged), await loaded(table))).toEqual([]);

    await read(table, (lines) => writer.bulkInsert(copy, names, lines));
    await writer.commit();
    // A decimal or a time inside MySQL's JSON is a plain number or string once it has been text.
    const plain = (all: string[]) => all.filter((cell) => !/^json \d+: \[.*base64/.test(cell));
    expect(differences(plain(cells(logged)), plain(await loaded(copy)))).toEqual([]);
  },
);
