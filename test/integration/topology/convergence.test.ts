import { setTimeout } from 'node:timers/promises';
import { afterAll, expect, test } from 'vitest';
import { type Flavour, findMySql, MariaDbServer, UNSYNCED } from '../../servers/mariadb.ts';
import { firstOf, IS_FULL_RUN } from '../../support/extent.ts';
import { Network } from '../../support/network.ts';
import { seededIntegers } from '../../support/random.ts';

const SEED = Number(process.env.SEED ?? 1);
const RUNS = Number(process.env.RUNS ?? 1);
const FAULTS = IS_FULL_RUN ? 8 : 3;
const KEYS = 12;
const ACCOUNTS = 3;
/** What an application's own statement may run into: a taken key, or a deadlock. */
const EXPECTED = /duplicate|deadlock/i;

const servers: { [flavour in Flavour]?: Promise<MariaDbServer> } = {};
async function portOf(flavour: Flavour): Promise<number> {
  servers[flavour] ??= MariaDbServer.start(UNSYNCED, flavour);
  return (await servers[flavour]).port;
}
afterAll(() => Promise.all(Object.values(servers).map(async (server) => (await server).stop())));

/** Few keys and few values, so that rows often change and change back. */
async function write(node, seed: number, isOver: () => boolean, sums: number[]): Promise<void> {
  const below = seededIntegers(seed);
  const key = () => below(KEYS);
  while (!isOver()) {
    const [account, amount] = [below(ACCOUNTS), below(200) - 90];
    const statement = [
      () => `INSERT INTO items (id, n, note) VALUES (${key()}, ${below(3)}, 'new')`,
      () => `INSERT INTO items (id, n, note) VALUES (${key()}, ${below(3)}, NULL)`,
      () => `UPDATE items SET n = ${below(3)} WHERE id = ${key()}`,
      () => `UPDATE items SET n = ${below(3)}, note = 'n${below(2)}' WHERE id IN (${key()}, ${key()})`,
      () => `UPDATE items SET id = ${key()} WHERE id = ${key()}`,
      () => `DELETE FROM items WHERE id = ${key()}`,
      () => `UPDATE accounts SET balance = balance + ${amount} / 100.0 WHERE id = ${account}`,
      () => `UPDATE accounts SET balance = balance + ${amount} / 100.0, note = 'n${below(3)}' WHERE id = ${account}`,
    ][below(8)]();
    try {
      await node.query(statement);
      if (statement.includes('accounts')) sums[account] += amount;
    } catch (error) {
      if (!EXPECTED.test(error.message)) throw error;
    }
    await setTimeout(below(20));
  }
}

const rules = (items = {}) => [
  { table: 'items', ...items },
  { table: 'accounts', delta: ['balance'] },
];
const pair =
  (items = {}) =>
  (name) => ({ bidirectional: { [name]: { nodes: ['a', 'b'], winner: 'b', agents: 2, subscriptions: rules(items) } } });
const peers = (name) => ({ peers: { [name]: { nodes: { a: 2, b: 1, c: 3 }, agents: 1, subscriptions: rules() } } });
const hub = (_name, network: Network) => {
  const side = (resolve) => rules().map((rule) => ({ ...rule, resolve }));
  return {
    queueMaps: network.maps({ ab: side('source'), ba: side('target'), ac: side('source'), ca: side('target') }),
  };
};

const CASES = [
  ['two PostgreSQL nodes', 'embedded', ['pg', 'pg'], pair()],
  ['three PostgreSQL peers whose clocks disagree', 'broker', ['pg', 'pg', 'pg'], peers],
  ['PostgreSQL and MariaDB', 'broker', ['pg', 'mariadb'], pair()],
  ['two PostgreSQL peers and a MariaDB one', 'embedded', ['pg', 'mariadb', 'pg'], peers],
  ['a hub and two spokes', 'embedded', ['pg', 'pg', 'pg'], hub],
  ['two nodes where the largest value wins', 'embedded', ['pg', 'pg'], pair({ resolve: { largest: 'n' } })],
  ['two PostgreSQL peers and a MySQL one', 'embedded', ['pg', 'mysql', 'pg'], peers],
] as const;

const runs = firstOf(3, CASES).flatMap((one) =>
  Array.from({ length: RUNS }, (_, i) => [one[0], SEED + i, ...one.slice(1)]),
);

test.for(runs)(
  '%s converge under conflicts, kills and cut links (seed %i)',
  { timeout: 400_000 },
  async ([title, seed, mode, kinds, configuration], { skip }) => {
    if (kinds.includes('mysql') && !findMySql()) skip('it needs Docker, or QRELAY_TEST_MYSQLD to name a mysqld');
    const network = await Network.create(
      mode,
      await Promise.all(kinds.map((kind) => (kind === 'pg' ? kind : portOf(kind)))),
    );
    const { flow, nodes } = network;
    await network.everywhere(`CREATE TABLE items (id int PRIMARY KEY, n int, note varchar(10));
    CREATE TABLE accounts (id int PRIMARY KEY, balance decimal(12, 2) NOT NULL, note varchar(10))`);
    await nodes.a.query(
      "INSERT INTO items VALUES (1, 1, 'first'), (2, 2, 'first'); INSERT INTO accounts VALUES (0, 0, ''), (1, 0, ''), (2, 0, '')",
    );
    flow.configure(configuration(flow.map, network));
    const services = await flow.start();
    for (const [node, hours] of title.includes('clocks')
      ? [
          [nodes.b, 2],
          [nodes.c, -1],
        ]
      : []) {
      for (const definition of await node.column(
        "SELECT pg_get_functiondef(oid) FROM pg_proc WHERE proname LIKE 'qrelay_gone%'",
      ))
        await node.query(definition.replaceAll('clock_timestamp()', `(clock_timestamp() + interval '${hours} h')`));
    }

    let isOver = false;
    const sums = Array(ACCOUNTS).fill(0);
    const writing = Promise.all(network.all.map((node, i) => write(node, 100 * seed + i, () => isOver, sums)));
    await Promise.race([writing, network.harass(services, seed, FAULTS).then(() => setTimeout(1500))]);
    isOver = true;
    await writing;
    await flow.wait();

    await network.expectEverywhere('SELECT id, n, note FROM items');
    await network.expectEverywhere('SELECT id, note FROM accounts');
    await network.expectEverywhere(
      'SELECT id, balance FROM accounts',
      sums.map((cents, id) => `${id} ${(cents / 100).toFixed(2)}`),
    );
    await network.expectSilence();
    const statuses = (
      await Promise.all(Object.keys(nodes).map((node) => network.exceptions(node, 'status, unsettled')))
    ).flat();
    expect(new Set(statuses.map(({ status, unsettled }) => `${status} ${unsettled}`))).toEqual(
      new Set(['forced null', 'overruled null']),
    );
    expect(await flow.ok('diff')).toMatch(/the same, in \d+ rows/);
  },
);
