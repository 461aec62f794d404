import { expect, test } from 'vitest';
import { readAlterTable, readRenames } from '../../libs/engines/mysql/binlog/alter-table.ts';
import { tokenize } from '../../libs/engines/mysql/binlog/statement.ts';
import { observe } from '../../libs/schema/evolve.ts';
import { namesOf, startFollowing } from '../../libs/schema/followed.ts';
import { fits, infer } from '../../libs/schema/infer.ts';
import { noSurprises } from '../../libs/schema/row-guard.ts';
import { seededIntegers } from '../support/random.ts';

const NAMES = ['a', 'b', 'c', 'd', 'e', 'f', 'g'];
const TEXT = { type: 'text', typeId: '25', kind: 'text', nullable: true, generated: false } as const;

/** A table that behaves as PostgreSQL's does, with the catalog and any logged row after each of some random statements. */
function history(below: (limit: number) => number) {
  const column = (id: number, name: string, values: string[], oldRows = null) => ({
    ...TEXT,
    id: `${id}`,
    name,
    stamp: '0',
    oldRows,
    values,
  });
  let columns = ['key', 'a', 'b'].map((name, i) => column(i + 1, name, [name]));
  let [slots, rows] = [3, 1];
  let store = { file: '0', stamp: '0' };
  const rewrite = (stamp: string) => {
    store = { file: stamp, stamp };
    for (const one of columns) if (one.oldRows !== null) Object.assign(one, { oldRows: null, stamp });
  };
  const states = Array.from({ length: 12 }, (_, i) => {
    const stamp = `${i}`;
    const free = NAMES.filter((name) => !columns.some((one) => one.name === name));
    const [name, victim] = [free[below(free.length)], columns[1 + below(columns.length - 1)]];
    const action = i === 0 ? -1 : below(11);
    if (action === 0 && name) columns.push(column(++slots, name, Array(rows).fill(stamp), stamp));
    if (action === 1 && name) {
      rewrite(stamp);
      columns.push(
        column(
          ++slots,
          name,
          Array.from({ length: rows }, (_, row) => `${stamp}/${row}`),
        ),
      );
    }
    if (action === 2 && victim) columns = columns.filter((one) => one !== victim);
    if ((action === 3 || action === 4) && victim && name) Object.assign(victim, { name, stamp });
    if (action === 5) rewrite(stamp);
    if (action === 6 && victim) {
      rewrite(stamp);
      Object.assign(victim, { stamp, values: victim.values.map((value) => `${value}!`) });
    }
    if (action > 6) rows++;
    if (action > 6) for (const one of columns) one.values.push(`${stamp}:${one.id}`);
    const defined = columns.map(({ values, ...rest }) => rest);
    return {
      isInsert: action > 6,
      values: new Map(columns.map((one) => [one.name, [...one.values]])),
      table: {
        schema: 's',
        name: 't',
        columns: defined,
        slots,
        keys: [['1']],
        constraints: [],
        partitions: [],
        stores: { 1: store },
      },
    };
  });
  return states;
}

test('whatever the DDL and however far capture lags, the target ends up equal or is flagged', () => {
  let followedToTheEnd = 0;
  const runs = Number(process.env.RUNS ?? 2000);
  for (let seed = 1; seed <= runs; seed++) {
    const draw = seededIntegers(seed);
    const below = (limit: number) => draw(Math.max(limit, 1));
    const states = history(below);
    const target = structuredClone(states[0].values);
    let followed = startFollowing('1', states[0].table, ['key']);
    let [isLost, ahead] = [false, 0];
    const take = (evolution) => {
      followed = evolution.followed;
      isLost ||= evolution.lost !== undefined;
      for (const step of evolution.steps) {
        if (step.kind === 'drop-column') target.delete(step.name);
        if (step.kind === 'add-column')
          target.set(
            step.column.name,
            target.get('key').map(() => step.column.oldRows),
          );
        const moved =
          step.kind === 'rename-columns' ? step.renames.map(([from, to]) => [to, target.get(from), from]) : [];
        for (const [, , from] of moved) target.delete(from);
        for (const [to, values] of moved) if (values) target.set(to, values);
      }
    };
    for (const [i, { isInsert, table, values }] of states.entries()) {
      if (!isInsert || isLost) continue;
      ahead = Math.max(ahead, i + below(states.length - i));
      const columns = table.columns.map(({ name, type, typeId, kind }) => ({
        name,
        type,
        typeId,
        kind,
        identity: name === 'key',
      }));
      const [relation, today] = [{ ids: ['1'], columns }, states[ahead].table];
      if (!fits(followed, relation, today)) take(infer(followed, relation, today, noSurprises()));
      const hidden = namesOf(followed.table, followed.hidden);
      for (const [name, own] of values) if (!isLost && !hidden.includes(name)) target.get(name).push(own.at(-1));
    }
    const last = states.at(-1);
    take(observe(followed, last.table));
    if (isLost) continue;
    for (const name of namesOf(followed.table, followed.owed)) target.set(name, last.values.get(name));
    expect(target, `seed ${seed}`).toEqual(last.values);
    followedToTheEnd++;
  }
  expect(followedToTheEnd).toBeGreaterThan(runs / 2);
});

test("MySQL's ALTER TABLE and RENAME TABLE are read for what later rows would not show", () => {
  const statement = `ALTER ONLINE TABLE IF EXISTS shop.\`a b\` WAIT 5 /* DROP x, */ CHANGE COLUMN \`key\` k decimal(8, 2) NOT NULL,
    ADD COLUMN IF NOT EXISTS n text DEFAULT NULL COMMENT 'DROP y, NOT NULL', ADD d int DEFAULT 1, ADD INDEX i (a, b),
    DROP \`index\`, DROP PRIMARY KEY, RENAME INDEX i TO j, RENAME COLUMN p TO q, RENAME TO c`;
  expect(readAlterTable(tokenize(statement), 'own')).toEqual({
    table: { schema: 'shop', name: 'a b' },
    newName: { schema: 'own', name: 'c' },
    hints: {
      renamedColumns: [
        ['key', 'k'],
        ['p', 'q'],
      ],
      droppedColumns: ['index'],
      emptyColumns: ['n'],
      requiredColumns: ['k'],
      recoded: false,
    },
  });
  const swaps = readRenames(tokenize('RENAME TABLE a TO t, b TO a, s.t TO b'), 's');
  expect(swaps.map((move) => move.map(({ name }) => name))).toEqual([
    ['a', 'b'],
    ['b', 'a'],
  ]);
});
