import { expect, onTestFinished, test } from 'vitest';
import { MariaDbServer, UNSYNCED } from '../../servers/mariadb.ts';
import { firstOf } from '../../support/extent.ts';
import { Network } from '../../support/network.ts';
import { until } from '../../support/qrelay.ts';

// The row is locked nearly all the time, so it has always changed by the time a write gets through.
const ADD = 'UPDATE busy SET n = n + 1; UPDATE tally SET n = n + 1';
const UNTIL_ARRIVAL = 'WHILE (SELECT n FROM busy) < 1000000';
const LOOPS = {
  PostgreSQL: `DO $$ BEGIN ${UNTIL_ARRIVAL} LOOP ${ADD}; PERFORM pg_sleep(0.02); COMMIT; END LOOP; END $$`,
  MariaDB: `BEGIN NOT ATOMIC ${UNTIL_ARRIVAL} DO START TRANSACTION; ${ADD}; DO sleep(0.02); COMMIT; END WHILE; END`,
};
const GROUPS = { peers: { nodes: { a: 1, b: 2 } }, bidirectional: { nodes: ['a', 'b'], winner: 'a' } };

test.each(
  firstOf(
    2,
    Object.keys(LOOPS).flatMap((engine) => Object.keys(GROUPS).map((kind) => [kind, engine])),
  ),
)('%s: a change reaches a row that %s never stops writing', async (kind, engine) => {
  const maria = engine === 'MariaDB' ? await MariaDbServer.start(UNSYNCED) : undefined;
  onTestFinished(() => maria?.stop());
  const network = await Network.create('embedded', ['pg', maria?.port ?? 'pg']);
  const { flow } = network;
  const { a, b } = network.nodes;
  await a.query('CREATE TABLE busy (id int PRIMARY KEY, n int); INSERT INTO busy VALUES (1, 0)');
  await b.query('CREATE TABLE tally (n int); INSERT INTO tally VALUES (0)');
  flow.configure({ [kind]: { g: { ...GROUPS[kind], agents: 1, subscriptions: [{ table: 'busy', delta: ['n'] }] } } });
  await flow.start();

  const writing = b.query(LOOPS[engine]);
  await until(async () => Number(await a.value('SELECT n FROM busy')) > 0);
  await a.query('UPDATE busy SET n = n + 1000000');
  await flow.wait();
  await writing;
  await flow.wait();
  const added = Number(await b.value('SELECT n FROM tally'));
  expect(added).toBeGreaterThan(0);
  await network.expectEverywhere('SELECT n FROM busy', [String(1_000_000 + added)]);
});
