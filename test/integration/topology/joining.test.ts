import { expect, onTestFinished, test } from 'vitest';
import { MariaDbServer } from '../../servers/mariadb.ts';
import { firstOf } from '../../support/extent.ts';
import { Network } from '../../support/network.ts';
import { keepWriting } from '../../support/writer.ts';

const ACCOUNTS = 'CREATE TABLE accounts (id int PRIMARY KEY, balance int)';

test.each(firstOf(1, ['PostgreSQL', 'MariaDB']))(
  'sums stay exact when a peer is loaded from %s, and again from another, while both add to them',
  async (donor) => {
    const maria = donor === 'MariaDB' ? await MariaDbServer.start() : undefined;
    onTestFinished(() => maria?.stop());
    const network = await Network.create('embedded', [maria?.port ?? 'pg', 'pg', 'pg']);
    const { flow } = network;
    const { a, b, c } = network.nodes;
    await a.query(`${ACCOUNTS}; INSERT INTO accounts VALUES (0, 0), (1, 0)`);
    // An empty table, at the node that is named first, must not be taken for the original.
    await c.query(ACCOUNTS);
    const subscriptions = [{ table: 'accounts', delta: ['balance'] }];
    const configure = (nodes) => flow.configure({ peers: { all: { nodes, agents: 1, subscriptions } } });
    configure({ a: 2, b: 3 });
    await flow.start();
    let sum = 0;
    const whileWritten = async (load: () => Promise<unknown>) => {
      const writers = [a, b].map((node, i) =>
        keepWriting(node, () => `UPDATE accounts SET balance = balance + ${i ? 10_000 : 1}`),
      );
      await load().finally(() => Promise.all(writers.map((writer) => writer.stop())));
      await flow.wait();
      sum += writers[0].count + 10_000 * writers[1].count;
      await network.expectEverywhere('SELECT id, balance FROM accounts', [`0 ${sum}`, `1 ${sum}`]);
    };

    await flow.stopServices();
    configure({ c: 1, a: 2, b: 3 });
    await flow.ok('setup');
    const rival = await flow.cli('refresh', 'all_c_to_a', '--yes');
    expect([rival.code, rival.output]).toEqual([1, expect.stringMatching(/yet to finish loading \S*accounts at c/)]);
    configure({ c: 1, b: 3 });
    const deserted = await flow.cli('setup', '--prune');
    expect([deserted.code, deserted.output]).toEqual([1, expect.stringMatching(/a: It cannot leave while c is being/)]);
    configure({ c: 1, a: 2, b: 3 });
    await whileWritten(() => flow.start());

    await c.query('UPDATE accounts SET balance = balance + 100000000');
    sum += 100_000_000;
    await whileWritten(async () => {
      await flow.ok('refresh', 'all_b_to_c', '--yes');
      await flow.wait();
    });
    // The sums were right as they came, and not mended afterwards.
    for (const node of 'abc')
      expect(await network.exceptions(node, 'reason')).not.toContainEqual({ reason: 'DIVERGED' });
  },
);

test('a two-way table is not refreshed from one that is half loaded', async () => {
  const network = await Network.create('embedded', ['pg', 'pg']);
  const { flow } = network;
  await network.nodes.a.query(`${ACCOUNTS}; INSERT INTO accounts VALUES (0, 5)`);
  flow.configure({
    bidirectional: { two: { nodes: ['a', 'b'], winner: 'a', subscriptions: [{ table: 'accounts' }] } },
  });
  await flow.ok('setup');
  const { code, output } = await flow.cli('refresh', 'two_b_to_a', '--yes');
  expect([code, output]).toEqual([1, expect.stringMatching(/yet to finish loading public.accounts at b/)]);
  await flow.start();
  await network.expectEverywhere('SELECT * FROM accounts', ['0 5']);
});
