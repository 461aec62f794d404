import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Flow } from '../../support/flow.ts';
import { expectInStep, reaches, scrape } from '../../support/metrics.ts';
import { Network } from '../../support/network.ts';
import { until } from '../../support/qrelay.ts';
import { keepWriting } from '../../support/writer.ts';

const ITEMS = 'CREATE TABLE items (id int PRIMARY KEY, n int)';
const items = (settings = {}) => [{ table: 'items', ...settings }];

test('setup refuses what cannot converge, and changes nothing', async () => {
  const network = await Network.create('embedded', ['pg', 'pg', 'pg']);
  const { flow } = network;
  await network.everywhere(`${ITEMS}; CREATE TABLE copies (LIKE items INCLUDING ALL)`);
  const [force, wins, loses] = [
    items({ conflictAction: 'force' }),
    items({ resolve: 'source' }),
    items({ resolve: 'target' }),
  ];
  const refused = [
    [{ ab: force, ba: force }, /would each force their own change/],
    [{ ab: loses, ba: loses }, /would each keep their own row/],
    [{ ab: items({ resolve: { largest: 'n' } }), ba: force }, /settle conflicts by different rules/],
    [{ ab: items({ resolve: 'source', delta: ['n'] }), ba: loses }, /on one side only/],
    [{ ab: wins, ba: loses, cb: wins, bc: loses }, /Both a.public.items and c.public.items would win/],
    [{ ab: force, bc: force, ca: force }, /Round the ring/],
    [{ ab: items(), ba: items(), ac: items(), ca: items(), bc: items(), cb: items() }, /would reach .* twice/],
    [{ ab: [{ table: '*' }], ba: items({ target: 'copies' }) }, /be taken for an echo/],
  ] as const;
  for (const [maps, reason] of refused) {
    flow.configure({ queueMaps: network.maps(maps) });
    expect(await flow.cli('setup')).toMatchObject({ code: 1, stderr: expect.stringMatching(reason) });
  }
  const subscriptions = [{ table: '*' }, ...items({ excludeColumns: ['n'] }), { table: 'itmes' }];
  flow.configure({ bidirectional: { two: { nodes: ['a', 'b'], winner: 'a', subscriptions } } });
  expect(await flow.cli('setup')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/two: No table matches "itmes".*two: The `excludeColumns` of "items" would not/s),
  });
  flow.configure({ peers: { all: { nodes: { a: 1, b: 1 }, subscriptions: items({ where: 'n > 0' }) } } });
  expect(await flow.cli('setup')).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/its own number.*\n.*where: this cannot hold/),
  });
  await network.expectEverywhere("SELECT 1 FROM pg_namespace WHERE nspname = 'asn'", []);
});

test('two opposite maps keep their own rules and have no echo, while a cascade gets every change', async () => {
  const network = await Network.create('embedded', ['pg', 'pg', 'pg']);
  const { flow } = network;
  const { a, b, c } = network.nodes;
  await a.query(`${ITEMS}; INSERT INTO items VALUES (1, 1), (2, 2);
    CREATE TABLE orders (id int PRIMARY KEY, region text, state text); INSERT INTO orders VALUES (1, 'north', 'new'), (2, 'south', 'new')`);
  const north = {
    table: 'orders',
    target: 'north',
    where: "region = 'north'",
    rename: { state: 'step' },
    resolve: 'source',
  };
  const back = { table: 'north', target: 'orders', rename: { step: 'state' }, resolve: 'target' };
  // The way back comes first in the file, and neither says which is to be loaded.
  flow.configure({ queueMaps: network.maps({ ba: [back, ...items()], ab: [north, ...items()], bc: items() }) });
  await flow.start();
  await b.each("UPDATE north SET step = 'packed'", 'INSERT INTO items VALUES (3, 3)');
  await a.query('UPDATE items SET n = 10 WHERE id = 1');
  await flow.wait();
  await network.expectEverywhere('SELECT * FROM items', ['1 10', '2 2', '3 3']);
  expect(await a.rows('orders')).toEqual(['(1,north,packed)', '(2,south,new)']);

  // Neither a repair nor a load goes back. Damage stays at its node if it is marked as having been at the other.
  const written = () => a.column('SELECT xmin::text FROM items ORDER BY id');
  const before = await written();
  const [node, reader] = await Promise.all([a, b].map((one) => one.value('SELECT id FROM asn.qrelay_installations')));
  await b.query(
    `SELECT pg_logical_emit_message(true, 'qrelay_${reader}', 'visited ${node}'); UPDATE items SET n = -1 WHERE id = 2`,
  );
  await flow.wait();
  expect(await c.value('SELECT n FROM items WHERE id = 2')).toBe('-1');
  expect(await flow.ok('diff', '--repair')).toMatch(/1 row differed .* repaired: 1/);
  await flow.ok('refresh', `ab_${flow.map}`, '--yes');
  await flow.wait();
  await network.expectEverywhere('SELECT * FROM items', ['1 10', '2 2', '3 3']);
  expect(await written()).toEqual(before);

  await a.each(
    'ALTER TABLE items ADD note text DEFAULT $$old$$',
    "UPDATE items SET note = 'a' WHERE id = 1",
    'ALTER TABLE items ADD draw float DEFAULT random()',
  );
  await flow.wait();
  await b.query("UPDATE items SET note = 'b' WHERE id = 2");
  await flow.wait();
  await network.expectEverywhere('SELECT id, note, draw > 0 FROM items', ['1 a t', '2 b t', '3 old t']);
  await network.expectEverywhere('SELECT reason FROM asn.ibmqrep_exceptions', []);
  await network.expectSilence();
});

test('apply gives way to an application that it would deadlock with, and conflicts are measured', async () => {
  const network = await Network.create('embedded', ['pg', 'pg']);
  const { flow } = network;
  const { a, b } = network.nodes;
  await a.query(`${ITEMS}; INSERT INTO items VALUES (1, 0), (2, 0)`);
  flow.configure({
    bidirectional: { both: { nodes: ['a', 'b'], winner: 'a', subscriptions: items({ delta: ['n'] }) } },
    monitorSeconds: 1,
  });
  const [service] = await flow.start();
  const application = await b.session();
  await application.query('BEGIN; UPDATE items SET n = n + 10 WHERE id = 2');
  await a.query('UPDATE items SET n = n + 1');
  await until(() =>
    b.value("SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"),
  );
  await application.query('UPDATE items SET n = n + 10 WHERE id = 1; COMMIT').finally(() => application.release());
  await flow.wait();
  await network.expectEverywhere('SELECT * FROM items', ['1 11', '2 11']);
  expect(service.stderr).not.toMatch(/deadlock/);

  // While the way back is stopped, the row cannot be compared. Meanwhile it is damaged in a way that is not sent.
  const series = (name: string) => `qrelay_conflicts_${name}{map="both_a_to_b"}`;
  await flow.ok('stop', 'both_b_to_a');
  for (const node of [b, a]) await node.query('INSERT INTO items VALUES (3, 0)');
  await reaches(service, series('unsettled'), (count) => count === 1);
  await reaches(service, series('oldest_unsettled_seconds'), (age) => age > 0 && age < 60);
  const [node, reader] = await Promise.all([a, b].map((one) => one.value('SELECT id FROM asn.qrelay_installations')));
  await b.query(
    `SELECT pg_logical_emit_message(true, 'qrelay_${reader}', 'visited ${node}'); UPDATE items SET n = 9 WHERE id = 3`,
  );
  await flow.ok('start', 'both_b_to_a');
  await flow.wait();
  await reaches(service, series('unsettled'), (count) => count === 0);
  await reaches(service, series('diverged_total'), (count) => count > 0);
  expectInStep(await scrape(service), /^qrelay_conflicts_/);
});

test('a change goes once round a ring, and two installations that know nothing of each other do not echo', async () => {
  const network = await Network.create('embedded', ['pg', 'pg', 'pg']);
  const { flow } = network;
  const { a, b } = network.nodes;
  await a.query(`${ITEMS}; INSERT INTO items VALUES (0, 0)`);
  flow.configure({ queueMaps: network.maps({ ab: items(), bc: items(), ca: items() }) });
  await flow.start();
  for (const [i, node] of network.all.entries())
    await node.query(`INSERT INTO items VALUES (${i + 1}, 0); UPDATE items SET n = n + 1 WHERE id = ${i + 1}`);
  await flow.wait();
  await network.expectEverywhere('SELECT * FROM items', ['0 0', '1 1', '2 1', '3 1']);
  await network.expectEverywhere('SELECT reason FROM asn.ibmqrep_exceptions', []);
  expect(await flow.cli('cutover', `ab_${flow.map}`, '--yes')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('flows both ways'),
  });

  await a.query('CREATE TABLE log (line text)');
  const replicate = async (from, to) => {
    flow.spawn(['replicate', from.url, to.url, '--tables', 'log', '--replace-rows']);
    await flow.ok('wait', '--source', from.url, '--target', to.url);
  };
  await replicate(a, b);
  await replicate(b, a);
  await Promise.all([a.query("INSERT INTO log VALUES ('a')"), b.query("INSERT INTO log VALUES ('b')")]);
  await until(async () => (await a.rows('log')).length + (await b.rows('log')).length >= 4);
  await network.expectSilence();
  expect([await a.rows('log'), await b.rows('log')]).toEqual([
    ['(a)', '(b)'],
    ['(a)', '(b)'],
  ]);
});

test('each resolution picks its row, and the row that loses is in the exceptions table', async () => {
  const tables = ['source', 'target', 'largest', 'smallest', 'by_exit', 'summed'];
  const each = (statement: string) => tables.map((table) => statement.replaceAll('$T', table)).join(';');
  const flow = await Flow.create(
    'embedded',
    each('CREATE TABLE $T (id int PRIMARY KEY, n numeric, who text); INSERT INTO $T SELECT generate_series(1, 5), 10'),
  );
  writeFileSync(
    join(flow.folder, 'both.mjs'),
    "export default { conflict: ({ after, found }) => (after && found ? { who: after.who + found.who } : 'target') };",
  );
  flow.subscribe(
    [
      { table: 'source', resolve: 'source' },
      { table: 'target', resolve: 'target' },
      { table: 'largest', resolve: { largest: 'n' } },
      { table: 'smallest', resolve: { smallest: 'n' } },
      { table: 'by_exit', resolve: { exit: 'both' } },
      { table: 'summed', resolve: 'target', delta: ['n'] },
    ],
    {},
    { exits: { both: 'both.mjs' } },
  );
  await flow.start();
  // Rows 1 to 4 are larger at the source, smaller, the same and NULL. As text, 9.5 would be the larger.
  await flow.target.query(each("UPDATE $T SET n = 9.5, who = 't'"));
  await flow.source.query(
    each("UPDATE $T SET n = (ARRAY[11, 9, 9.50, NULL])[id], who = 's' WHERE id < 5; DELETE FROM $T WHERE id = 5"),
  );
  await flow.wait();
  const found = {};
  for (const table of tables) found[table] = (await flow.target.rows(table)).join(' ');
  expect(found).toEqual({
    source: '(1,11,s) (2,9,s) (3,9.50,s) (4,,s)',
    target: '(1,9.5,t) (2,9.5,t) (3,9.5,t) (4,9.5,t) (5,9.5,t)',
    largest: '(1,11,s) (2,9.5,t) (3,9.5,t) (4,9.5,t) (5,9.5,t)',
    smallest: '(1,9.5,t) (2,9,s) (3,9.5,t) (4,,s)',
    by_exit: '(1,11,st) (2,9,st) (3,9.50,st) (4,,st) (5,9.5,t)',
    summed: '(1,10.5,t) (2,8.5,t) (3,9,t) (4,9.5,t) (5,9.5,t)',
  });
  const losers = await flow.exceptions(
    "CASE status WHEN 'forced' THEN found_row ->> 'who' ELSE status || coalesce(after_row ->> 'who', '') END AS loser, subname",
  );
  expect(losers).toHaveLength(5 * tables.length);
  expect(losers.filter(({ subname }) => subname === 'public.largest').map(({ loser }) => loser)).toEqual([
    't',
    'overruleds',
    'overruleds',
    'overruleds',
    'overruled',
  ]);
  expect((await flow.json('status')).problems).toEqual([]);
});

test('among peers the latest version wins, and a node joins and leaves while the others are written', async () => {
  const network = await Network.create('embedded', ['pg', 'pg', 'pg']);
  const { flow } = network;
  const { a, b, c } = network.nodes;
  await a.query(`${ITEMS}; INSERT INTO items SELECT generate_series(1, 5), 1`);
  await b.query(`${ITEMS}; INSERT INTO items VALUES (5, 2), (6, 2)`);
  const configure = (nodes) => flow.configure({ peers: { all: { nodes, agents: 1, subscriptions: items() } } });
  configure({ a: 2, b: 1 });
  await flow.start();
  await flow.stopServices();
  await a.each('UPDATE items SET n = 10 WHERE id IN (1, 3)', 'DELETE FROM items WHERE id = 2');
  await b.each('UPDATE items SET n = 20 WHERE id IN (1, 2, 4)', 'DELETE FROM items WHERE id = 3');
  await a.query('UPDATE items SET n = 11 WHERE id = 4');
  const writers = [a, b].map((node, i) =>
    keepWriting(node, (n) =>
      n % 3
        ? `INSERT INTO items VALUES (${100 + (n % 31)}, ${i}) ON CONFLICT (id) DO UPDATE SET n = ${n}`
        : `DELETE FROM items WHERE id = ${100 + ((7 * n) % 31)}`,
    ),
  );
  configure({ c: 3, a: 2, b: 1 });
  await flow.start();
  await c.query('INSERT INTO items VALUES (7, 3)');
  await Promise.all(writers.map((writer) => writer.stop()));
  await flow.wait();
  // Row 5 was at two nodes from the start, so their numbers decide.
  await network.expectEverywhere('SELECT id, n FROM items WHERE id < 100', [
    '1 20',
    '2 20',
    '4 11',
    '5 1',
    '6 2',
    '7 3',
  ]);
  await network.expectEverywhere('SELECT * FROM items');
  await network.expectEverywhere('SELECT id FROM qrelay_gone_items WHERE id < 100', ['2', '3']);
  const losers = await b.query(
    "SELECT after_row ->> 'n' AS n FROM asn.ibmqrep_exceptions WHERE reason = 'P2PVERLOSER' AND after_row ->> 'id' IN ('1', '3')",
  );
  expect(losers).toEqual([{ n: '10' }, { n: '10' }]);

  // An application's insert that did not see a tombstone being written.
  await c.query('SET LOCAL qrelay.apply = on; INSERT INTO items VALUES (3, 0)');
  await flow.wait();
  await network.expectEverywhere('SELECT 1 FROM items WHERE id = 3', []);

  await flow.stopServices();
  configure({ a: 2, b: 1 });
  await flow.ok('setup', '--prune');
  await a.query('INSERT INTO items VALUES (8, 1)');
  await b.each('INSERT INTO items VALUES (8, 2)', 'DELETE FROM items WHERE id = 8');
  await flow.start();
  // An insert that meets no row still loses to a later tombstone.
  expect(await b.column("SELECT reason FROM asn.ibmqrep_exceptions WHERE after_row ->> 'id' = '8'")).toEqual([
    'P2PVERLOSER',
  ]);
  await Promise.all([b.query('DELETE FROM items WHERE id = 1'), c.query('DELETE FROM items WHERE id = 2')]);
  await flow.wait();
  expect(await network.rows('SELECT id FROM items WHERE id < 3')).toEqual([['2'], ['2'], ['1']]);
  expect((await flow.json('status')).problems).toEqual([]);
  await flow.stopServices();
  await flow.ok('teardown', '--yes');
  const leftovers = `SELECT slot_name::text FROM pg_replication_slots WHERE database = current_database()
    UNION ALL SELECT attname::text FROM pg_attribute WHERE attname LIKE 'ibmqrepVER%'
    UNION ALL SELECT proname::text FROM pg_proc WHERE proname LIKE 'qrelay%'
    UNION ALL SELECT nspname::text FROM pg_namespace WHERE nspname = 'asn'`;
  await network.expectEverywhere(leftovers, []);
});
