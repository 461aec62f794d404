import { expect, test } from 'vitest';
import { parseConfig } from '../../libs/config/read-file.ts';
import { shapesOf } from '../../libs/operations/shapes.ts';

const subscriptions = [{ table: 't' }];
const databases = Object.fromEntries([...'abcdef'].map((name) => [name, 'postgres://host/name']));

/** Each map is its two ends, and a "!" if it does not forward. */
function shapes(maps: string, groups = {}) {
  const queueMaps = Object.fromEntries(
    (maps.match(/\S+/g) ?? []).map(([source, target, keeps], i) => [
      `m${i}`,
      { source, target, forward: !keeps, subscriptions },
    ]),
  );
  const config = parseConfig(JSON.stringify({ databases, queueMaps, ...groups }), 'qrelay.yaml', {});
  return shapesOf(config.queueMaps).map(({ kind, summary, maps }) => `${kind} (${maps.length}): ${summary}`);
}

test.for([
  ['ab ab cc de', []],
  ['ab ba', ['two-way (2): a <-> b']],
  ['ab ba ac ca', ['two-way (2): a <-> b', 'two-way (2): a <-> c']],
  ['ab ca bc de ef fd', ['ring (3): a -> b -> c -> a', 'ring (3): d -> e -> f -> d']],
  ['ab ac dc', ['fan-out (2): a -> b, c', 'fan-in (2): a, d -> c']],
  ['ab bc cd!', ['cascade (2): a -> b -> c']],
  ['ab ba bc', ['two-way (2): a <-> b', 'cascade (2): a -> b -> c']],
] as const)('the queue maps %s are named for what they make', ([maps, expected]) => {
  expect(shapes(maps)).toEqual(expected);
});

test('a group is one shape, with its winner or its node numbers', () => {
  const bidirectional = { pair: { nodes: ['e', 'f'], winner: 'f', subscriptions } };
  const peers = { all: { nodes: { a: 1, b: 2, c: 3, d: 40 }, subscriptions } };
  expect(shapes('', { bidirectional, peers })).toEqual([
    'bidirectional (2): e <-> f; f wins',
    'peers (12): a (node 1), b (node 2), c (node 3), d (node 40)',
  ]);
});
