import { Ajv } from 'ajv';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { configSchema } from '../../libs/config/schema.ts';
import { editorSchema, fileSettings } from '../../tools/file-schema.ts';
import { keysOf, withReference } from '../../tools/reference.ts';
import { examples, readPage } from '../support/docs.ts';

/** Without the padding that the formatter gives tables. */
const compact = (text: string) => text.replace(/([ -])\1+/g, '$1');
const published = JSON.parse(readPage('docs/qrelay.schema.json'));
const isAccepted = new Ajv({ allowUnionTypes: true, strictTypes: true }).compile(published);

test('the reference and the JSON Schema are those of this build (if not: npm run generate)', () => {
  const page = readPage('docs/configuration.md');
  expect(compact(page)).toBe(compact(withReference(page)));
  expect(published).toEqual(editorSchema());
});

test('every key has a description of one line, which the reference shows', () => {
  const keys = keysOf(fileSettings());
  const page = compact(readPage('docs/configuration.md'));
  expect(keys.map(({ path }) => path)).toContain('queueMaps.*.subscriptions[].mask.*.keepLast');
  const lacking = keys.filter(({ setting: { description = '' } }) => !/^[^\n|]+$/.test(description));
  expect(lacking.map(({ path }) => path)).toEqual([]);
  expect(keys.filter(({ setting }) => !page.includes(`| ${setting.description} |`))).toEqual([]);
});

test("an editor accepts the manual's files, with their variables", () => {
  const files = examples('yaml').flatMap(({ text, place }) => (/^databases:/m.test(text) ? { text, place } : []));
  expect(files.length).toBeGreaterThan(5);
  for (const { text, place } of files) expect(isAccepted(parse(text)), place).toBe(true);
});

const withRule = (rule: object, map = {}, top = {}) => ({
  databases: { a: 'postgres://host/a', b: { url: 'postgres://host/b' } },
  queueMaps: { m: { source: 'a', target: 'b', subscriptions: [{ table: 't', ...rule }], ...map } },
  ...top,
});

test.for([
  [true, withRule({ conflictAction: 'FORCE', errorAction: 'q', conflictRule: 'a', independent: 'Yes' }, { pack: '5' })],
  [true, withRule({ okSqlStates: [23503, '02000'], columns: [1, 'a'], where: true, defaults: { a: 1, b: null } })],
  [
    true,
    withRule({ mask: { a: null, b: 'Hash', c: { keepLast: 4 } }, derive: { d: 1, e: 'a', f: { expression: 2 } } }),
  ],
  [true, withRule({ origin: { column: 'id', from: 1, to: '99999999999999999999' }, rename: { a: null } })],
  [true, withRule({}, {}, { maxRetainedLog: '20GB', alerts: { webhook: 'https://host', ignore: 'Lag' } })],
  [true, withRule({}, {}, { alerts: { email: { smtp: 'smtp://host', from: 'a@b.c', to: 'Ann <a@b.c>' } } })],
  [
    true,
    withRule({}, {}, { publications: { p: { source: 'a', files: 'out', delimiters: { column: '|' }, tables: [] } } }),
  ],
  [false, withRule({ origin: { column: 'site', value: null } })],
  [false, withRule({ wher: 'a' })],
  [false, withRule({ table: undefined })],
  [false, withRule({ errorAction: 'F' })],
  [false, withRule({ mask: { a: 'scramble' } })],
  [false, withRule({ columns: 'a' })],
  [false, withRule({}, { agents: 129 })],
  [false, withRule({}, { agents: 'many' })],
  [false, withRule({}, {}, { alerts: { webhook: 'https://host', ignore: 'noise' } })],
] as const)('the JSON Schema and the validator agree on file %#', ([isValid, file]) => {
  expect([configSchema.safeParse(file).success, isAccepted(file)]).toEqual([isValid, isValid]);
});

test('a variable can stand for a number, a word or a name', () => {
  expect(isAccepted(withRule({ load: '${LOAD}' }, { agents: '${AGENTS}', source: '${FROM}' }))).toBe(true);
});
