import fc from 'fast-check';
import { raw } from 'sql-template-tag';
import { afterAll, beforeAll, expect, inject, test } from 'vitest';
import { ChangeSet } from '../../libs/changes/change-set.ts';
import { Router } from '../../libs/changes/routes.ts';
import { connectWriter } from '../../libs/engines/registry.ts';
import { DELETE, INSERT, TRUNCATE, UPDATE } from '../../libs/model/change.ts';
import { RecordReader } from '../../libs/wire/record-reader.ts';
import { RecordWriter } from '../../libs/wire/record-writer.ts';
import { encodeShape } from '../../libs/wire/records.ts';
import { TestDatabase } from '../support/database.ts';
import { image } from '../support/images.ts';

// Few keys and few values, so that changes to one row meet and the target often disagrees with the source.
const TABLES = { keyed: ['id'], decimal: ['id'], keyless: [] };
const NAMES = Object.keys(TABLES);

let database: TestDatabase;
let writer;
let router: Router;

beforeAll(async () => {
  database = await TestDatabase.create(inject('servers').target);
  await database.query(`CREATE TABLE keyed (id int PRIMARY KEY, a text, b text); CREATE TABLE decimal (id numeric PRIMARY KEY, a text, b text);
                        CREATE TABLE keyless (id int, a text, b text)`);
  writer = await connectWriter(database.url, {});
  router = new Router(writer);
});
afterAll(async () => {
  await writer.close();
  await database.drop();
});

const value = fc.constantFrom('x', 'y', '', null);
const id = fc.integer({ min: 1, max: 3 });
const row = fc.tuple(id, value, value);
const startingRows = fc.uniqueArray(row, { selector: ([key]) => key, maxLength: 3 });
const step = fc.record({
  table: fc.constantFrom(...NAMES),
  id,
  wish: fc.oneof(
    { arbitrary: fc.constant('update'), weight: 8 },
    { arbitrary: fc.constant('delete'), weight: 5 },
    { arbitrary: fc.constant('move'), weight: 2 },
    { arbitrary: fc.constant('truncate'), weight: 1 },
  ),
  to: row,
  keepsB: fc.boolean(),
  zeros: fc.constantFrom('', '.0', '.00'),
  commits: fc.boolean(),
});
const scenario = fc.record({
  conflictRule: fc.constantFrom('K', 'C', 'A'),
  conflictAction: fc.constantFrom('ignore', 'ignore', 'force', 'force', 'disable', 'stop-queue'),
  source: startingRows,
  target: fc.option(startingRows, { freq: 3 }),
  steps: fc.array(step, { minLength: 1, maxLength: 30, size: 'max' }),
});

/** Plays the steps on a model of the source, and writes the changes as a log would hold them. */
function playSource({ source, steps, conflictRule, conflictAction }) {
  const tables = Object.fromEntries(NAMES.map((name) => [name, source.map(([key, a, b]) => [String(key), a, b])]));
  const isFull = (table: string) => conflictRule !== 'K' || conflictAction === 'force' || table === 'keyless';
  const shapeOf = (table: string) =>
    encodeShape({
      subscription: table,
      columns: ['id', 'a', 'b'].map((name) => ({
        name,
        type: '',
        kind: name !== 'id' ? 'text' : table === 'decimal' ? 'decimal' : 'integer',
        identity: isFull(table) || name === 'id',
      })),
    });
  const shapes = Object.fromEntries(NAMES.map((name) => [name, shapeOf(name)]));
  const records = new RecordWriter();
  let position = 1n;
  records.begin({ position, commitTime: 0, id: 0n });
  for (const { table, id, wish, to, keepsB, zeros, commits } of steps) {
    const rows = tables[table];
    const log = (operation, ...images: Buffer[]) => {
      const bytes = Buffer.concat(images);
      records.change(operation, shapes[table], bytes, 0, bytes.length);
    };
    const spell = (key: number) => `${key}${table === 'decimal' ? zeros : ''}`;
    const find = (key: number) => rows.findIndex(([own]) => Number(own) === key);
    const at = find(id);
    const old = rows[at];
    const before = () => (isFull(table) ? image('O', old) : image('K', [old[0], null, null]));
    if (wish === 'truncate') {
      rows.length = 0;
      log(TRUNCATE);
    } else if (!old || (table === 'keyless' && wish === 'move')) {
      rows.push([spell(id), to[1], to[2]]);
      log(INSERT, image('N', rows.at(-1)));
    } else if (wish === 'delete') {
      rows.splice(at, 1);
      log(DELETE, before());
    } else {
      const key = wish === 'move' && [-1, at].includes(find(to[0])) ? spell(to[0]) : old[0];
      const unsent = keepsB && old[2] !== null;
      rows[at] = [key, to[1], unsent ? old[2] : to[2]];
      log(
        UPDATE,
        ...(isFull(table) || key !== old[0] ? [before()] : []),
        image('N', [key, to[1], unsent ? undefined : to[2]]),
      );
    }
    if (commits) records.begin({ position: ++position, commitTime: 0, id: 0n });
  }
  return { bytes: records.out.view(), tables };
}

const sorted = (rows) => rows.map((one) => JSON.stringify(Object.values(one))).sort();

/** Runs one path from the starting rows, and rolls it back. Undefined if the folded path gave up. */
async function apply(
  path: 'folded' | 'judged' | 'row by row',
  { conflictRule, conflictAction, source, target },
  bytes: Buffer,
) {
  const rules = {
    conflictRule,
    conflictAction,
    errorAction: 'stop-queue',
    okSqlStates: [],
    independent: false,
    reshaping: {},
  };
  const subscriptions = new Map(
    NAMES.map((name) => [name, { ...rules, name, key: TABLES[name], target: { schema: 'public', name } }]),
  );
  const values = (target ?? source)
    .map((cells) => `(${cells.map((cell) => (cell === null ? 'NULL' : `'${cell}'`))})`)
    .join();
  if (values) await writer.execute(raw(NAMES.map((name) => `INSERT INTO ${name} VALUES ${values}`).join(';')));
  if (path === 'row by row') router.forget();
  try {
    const changes = await ChangeSet.of({ writer, router, subscriptions } as never, reader.readWhole(bytes));
    if (path === 'folded' && !(await changes.writeFolded())) return undefined;
    const verdict = path === 'folded' ? undefined : await changes.writeJudged(path === 'row by row');
    const rows = {};
    for (const name of NAMES) rows[name] = sorted(await writer.query(raw(`SELECT * FROM ${name}`)));
    return { rows, exceptions: verdict?.exceptions ?? [], diverted: verdict?.diverted.map(({ start }) => start) ?? [] };
  } finally {
    await writer.rollback();
  }
}

const reader = new RecordReader();

test('the fast path and the judged path give the rows and exceptions of the row-by-row path', async () => {
  const outcomes = { clean: 0, conflicting: 0 };
  await fc.assert(
    fc.asyncProperty(scenario, async (given) => {
      const { bytes, tables } = playSource(given);
      const reference = await apply('row by row', given, bytes);
      expect(await apply('judged', given, bytes)).toEqual(reference);
      const isClean = reference.exceptions.length === 0;
      expect(await apply('folded', given, bytes)).toEqual(isClean ? reference : undefined);
      outcomes[isClean ? 'clean' : 'conflicting']++;
      if (given.target !== null) return;
      expect(reference).toEqual({
        rows: Object.fromEntries(NAMES.map((name) => [name, sorted(tables[name])])),
        exceptions: [],
        diverted: [],
      });
    }),
    { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 400) },
  );
  expect(Math.min(outcomes.clean, outcomes.conflicting)).toBeGreaterThan(50);
});
