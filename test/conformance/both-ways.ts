import { expect } from 'vitest';
import { uniqueName } from '../support/database.ts';
import { Flow } from '../support/flow.ts';
import type { Site } from './driver.ts';

/** A table with no key would show an echo as a second row. */
export async function bothWays(first: Site, second: Site): Promise<void> {
  const controlSchema = uniqueName('asn');
  const [a, b] = [await first.create(controlSchema), await second.create(controlSchema)];
  const flow = Flow.between('embedded', a, b);
  const subscriptions = [{ table: 'stock', delta: ['n'] }, { table: 'notes' }];
  flow.configure({
    controlSchema,
    bidirectional: { both: { nodes: ['from', 'to'], winner: 'from', agents: 1, subscriptions } },
  });
  await a.define(
    'CREATE TABLE stock (id INTEGER NOT NULL PRIMARY KEY, n INTEGER, word VARCHAR(9))',
    'CREATE TABLE notes (word VARCHAR(9))',
  );
  await a.transaction(["INSERT INTO stock VALUES (1, 100, 'loaded')", "INSERT INTO notes VALUES ('loaded')"]);
  await flow.start();
  await flow.stopServices();
  for (const [node, word, amount] of [
    [a, 'first', 1],
    [b, 'second', 10],
  ] as const)
    await node.transaction([
      `UPDATE stock SET n = n + ${amount}, word = '${word}'`,
      `INSERT INTO notes VALUES ('${word}')`,
    ]);
  await flow.start();
  for (const node of [a, b]) {
    expect(await node.rows('stock')).toEqual([{ id: '1', n: '111', word: 'first' }]);
    expect((await node.rows('notes')).map(({ word }) => word).sort()).toEqual(['first', 'loaded', 'second']);
  }
}
