import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { parseConfig, readConfig } from '../../libs/config/read-file.ts';
import { chooserOf, matchTables, parseTablePattern } from '../../libs/config/table-pattern.ts';
import { toYaml } from '../../libs/config/write-file.ts';
import { UsageError } from '../../libs/model/errors.ts';
import { formatTableName } from '../../libs/model/table.ts';
import { redact } from '../../libs/runtime/redact.ts';
import { resolveTables } from '../../libs/schema/resolve-tables.ts';

const FILE = `databases:
  shop: \${SHOP_URL}
  ods: postgres://app:hunter2@db/ods
queueMaps:
  copy:
    source: shop
    target: ods
    subscriptions:
      - table: public.orders
`;
const parse = (text: string, environment = {}) => parseConfig(text, 'q.yaml', environment);

test('the defaults are those of the manual', () => {
  const config = parse(FILE);
  expect(config).toMatchObject({ broker: undefined, controlSchema: 'asn' });
  expect(config.queueMaps).toMatchObject([
    {
      queue: 'qrelay.copy',
      agents: 4,
      pack: 1,
      subscriptions: [{ conflictRule: 'K', conflictAction: 'ignore', errorAction: 'stop-queue', load: 'auto' }],
    },
  ]);
});

test('a URL is needed only when it is used, and an unset broker never means embedded', () => {
  const { databases, broker } = parse(`broker: \${BROKER_URL}\n${FILE}`, { BROKER_URL: '' });
  expect(databases.get('ods').url()).toBe('postgres://app:hunter2@db/ods');
  expect(() => databases.get('shop').url()).toThrow(
    'q.yaml:3: databases.shop: the environment variable SHOP_URL is not set',
  );
  expect(broker).toThrow('BROKER_URL is not set');
});

test('variables are values, and never YAML', () => {
  const config = parse(FILE.replace('public.orders', '${TABLE}\n    pack: ${PACK}'), {
    TABLE: 'a\n  b: #c',
    PACK: '500',
  });
  expect(config.queueMaps[0]).toMatchObject({ pack: 500, subscriptions: [{ table: 'a\n  b: #c' }] });
});

test("a byte-order mark, CRLF, any letter case and IBM's letters are all taken", () => {
  const folder = mkdtempSync(join(tmpdir(), 'qrelay-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const rules = [
    'conflictRule: a',
    'conflictAction: f',
    'errorAction: Disable',
    'load: NONE',
    'okSqlStates: [23505, 02000, 22p02]',
  ];
  writeFileSync(
    join(folder, 'q.yaml'),
    `\ufeff${FILE}${rules.map((rule) => `        ${rule}\n`).join('')}`.replaceAll('\n', '\r\n'),
  );
  expect(readConfig(join(folder, 'q.yaml'), {}).queueMaps[0].subscriptions).toMatchObject([
    {
      conflictRule: 'A',
      conflictAction: 'force',
      errorAction: 'disable',
      load: 'none',
      okSqlStates: ['23505', '02000', '22P02'],
    },
  ]);
});

test('a bare CR ends a line too', () => {
  expect(parse(FILE.replaceAll('\n', '\r')).queueMaps).toEqual(parse(FILE).queueMaps);
});

const withRule = (...lines: string[]) => FILE + lines.map((line) => `        ${line}\n`).join('');
const ruleOf = (text: string, environment = {}) => parse(text, environment).queueMaps[0].subscriptions[0];

test('what looks like a number keeps its spelling', () => {
  const rule = ruleOf(
    withRule(
      'defaults: { zip: 01234, release: 1.10, part: 12e3, rate: 0.10000000000000000555, ok: True }',
      'derive: { id: 12345678901234567891 }',
      'translate: { code: { 01: 007, 1: 7, 9007199254740993: 0x1F } }',
      'okSqlStates: [2E000]',
      '<<: { mask: { 007: { keepLast: 4.0 } } }',
    ),
  );
  expect(rule).toMatchObject({
    defaults: { zip: '01234', release: '1.10', part: '12e3', rate: '0.10000000000000000555', ok: 'True' },
    derive: { id: { expression: '12345678901234567891' } },
    translate: { code: { '01': '007', 1: '7', '9007199254740993': '0x1F' } },
    okSqlStates: ['2E000'],
    mask: { '007': { keepLast: 4 } },
  });
});

test("a secret is known by its place, and not by a column's name", () => {
  const hooks = ['${HOOK}', 'https://host/hunter2'];
  const text = `${withRule('defaults:', '  url: ${SITE}')}alerts: { webhook: ${JSON.stringify(hooks)} }`;
  expect(ruleOf(text, { SITE: 'north' }).defaults).toEqual({ url: 'north' });
  expect(toYaml({ alerts: { webhook: hooks } })).toEqual({
    yaml: 'alerts:\n  webhook:\n    - ${HOOK}\n    - ${ALERTS_WEBHOOK_2}\n',
    variables: ['ALERTS_WEBHOOK_2'],
  });
});

test.for([
  [{ table: 'public.*' }, { table: 'Users' }, /`mask` of "Users" would not hold for public.users, since "public.\*"/],
  [{ table: 'public.*' }, { table: 'use.*', match: 'regex' }, /public.users/],
  [{ table: '*ers' }, { table: 'us%', match: 'like' }, /public.users/],
  [{ table: 'public.*', mask: { email: 'hash' } }, { table: 'users' }, /public.users/],
  [{ table: 'users' }, { table: 'public.users' }, /public.users/],
  [{ table: 'public.*', except: ['users'] }, { table: 'users' }],
  [{ table: 'public.*', mask: { pin: 'hash' } }, { table: 'users' }],
  [{ table: 'public.*' }, { table: 'users', name: 'masked' }],
  [{ table: 'users' }, { table: 'public.*' }],
  [{ table: 'us*' }, { table: 'public.*' }],
] as const)('a mask is not hidden by accident: %j above %j', ([first, second, problem]) => {
  const tables = ['users', 'usage', 'orders'].map((name) => ({ schema: 'public', name }));
  const { problems } = resolveTables([first, { ...second, mask: { pin: 'hash' } }] as never, tables, [], 'public');
  expect(problems.map((one) => one.problem)).toEqual(problem ? [expect.stringMatching(problem)] : []);
});

test.for([
  ['glob', 'hr.*', 'pay*'],
  ['like', 'hr.%', 'pay%'],
  ['regex', 'hr\\..*', 'pay.*'],
] as const)('an exception with no schema holds in the schema of its %s', ([match, table, except]) => {
  const tables = ['people', 'payslips'].map((name) => ({ schema: 'hr', name }));
  expect(chooserOf({ match, table, except: [except] }).choose(tables, 'public')).toEqual([tables[0]]);
});

const publication = (...lines: string[]) =>
  `${FILE}publications:\n  events:\n    source: shop\n    tables: [{ table: t }]\n${lines.map((line) => `    ${line}\n`).join('')}`;

test.each([
  [publication('queue: q'), /^q.yaml:14: .*needs a broker/],
  [publication('files: out', 'stdout: true'), /^q.yaml:15: .*files and stdout. Keep one/],
  [publication('files: out', 'format: csv', 'changedColumnsOnly: true'), /^q.yaml:16: .*for NULL/],
  [publication('files: out', 'delimiters: { column: "." }'), /^q.yaml:15: .*must all differ/],
  [publication('files: out', 'delimiters: { colum: ";" }'), /^q.yaml:15: .*Did you mean column/],
  [publication('files: { directory: out, rollSecond: 1 }'), /^q.yaml:14: .*Did you mean rollSeconds/],
  [publication('kafka: kafka://app:hunter2@host', 'message: transaction'), /^q.yaml:15: .*Use row/],
  [`${FILE}        conflictAcion: force`, /^q.yaml:10: .*unknown key. Did you mean conflictAction\?/],
  [`${FILE}        conflictRule: B`, /^q.yaml:10: .*use one of K, C, A/],
  [`${FILE}        errorAction: I`, /^q.yaml:10: .*use one of disable, stop-queue, stop/],
  [`${FILE}    agents: 0`, /^q.yaml:10: queueMaps.copy.agents: .*1/],
  [`${FILE}    source: ods`, /^q.yaml:10: .*unique/],
  [`${FILE}broker:`, /^q.yaml:10: broker: no value; expected text/],
  [FILE.replace('target: ods', 'target: odd'), /^q.yaml:7: .*"odd" is not under databases. Use one of: shop, ods/],
  [FILE.replace('    source: shop\n', ''), /^q.yaml:5: queueMaps.copy.source: missing/],
  [FILE.replace('postgres://', 'http://'), /^q.yaml:3: .*starts with postgres:\/\//],
  [FILE.replace('hunter2', 'hunter2/#'), /^q.yaml:3: .*Percent-encode/],
  [FILE.replace('ods: postgres', 'ods: "postgres'), /^q.yaml:\d+: /],
  [FILE.replace('public.orders', 'a.b.c'), /^q.yaml:9: .*write schema.table/],
  [FILE.replace('public.orders', '*.*'), /quotes around a value that starts with "\*"/],
  [`\`\`\`yaml\n${FILE}\`\`\`\n`, /^q.yaml:1: .*code fence/],
  [withRule('where: ! deleted'), /^q.yaml:10: .*"!"[\s\S]*quotes/],
  [withRule('derive: { next: &CCID + 1 }'), /^q.yaml:10: .*&CCID[\s\S]*quotes/],
  [withRule('translate: { who: { S: Smith, John } }'), /^q.yaml:10: .*comma[\s\S]*quotes/],
  [withRule('cast: { total: decimal(12,2) }'), /^q.yaml:10: .*comma[\s\S]*quotes/],
  [withRule('translate: { state: { null: unknown } }'), /^q.yaml:10: .*NULL[\s\S]*defaults/],
  [withRule('origin: { value: north }'), /^q.yaml:10: .*column: NAME/],
  [withRule('origin: { column: id, from: 9, to: 1 }'), /^q.yaml:10: .*from/],
  [withRule('rename: { a: [b, c] }'), /^q.yaml:10: .*rename.a/],
  [withRule('mask: { a: { keepLast: 1, with: x } }'), /^q.yaml:10: .*mask.a.*keepLast/],
  ['', /^q.yaml:1: databases: missing/],
])('a bad file is refused with its line and remedy, and without its password: %#', (text, message) => {
  expect(() => parse(text)).toThrow(UsageError);
  expect(() => parse(text)).toThrow(message);
  expect(() => parse(text)).not.toThrow(/hunter2/);
});

test("a table's printed name finds that table and no other", () => {
  const part = fc.string({ unit: fc.constantFrom(...'aA."*? é\\'), minLength: 1, maxLength: 3 });
  fc.assert(
    fc.property(
      fc.uniqueArray(fc.record({ schema: part, name: part }), { minLength: 1, selector: formatTableName }),
      (tables) => {
        expect(matchTables(parseTablePattern(formatTableName(tables[0])), tables, 'public')).toEqual([tables[0]]);
      },
    ),
    { seed: 1, numRuns: 500 },
  );
});

test.each([
  ['postgres://app:p@ss:w/rd@db/x', 'postgres://app:***@db/x'],
  [
    'amqp://:secret@mq and postgres://db/x?user=a&password=secret&b=1',
    'amqp://:***@mq and postgres://db/x?user=a&password=***&b=1',
  ],
  ['http://127.0.0.1:80/metrics', 'http://127.0.0.1:80/metrics'],
])('passwords are hidden in %s', (text, hidden) => {
  expect(redact(text)).toBe(hidden);
});
