import { expect, onTestFinished, test } from 'vitest';
import { addressOf, apiClient } from '../browser/api-client.ts';
import { MariaDbServer } from '../servers/mariadb.ts';
import { Flow } from '../support/flow.ts';
import { MariaDatabase } from '../support/maria-database.ts';
import { until } from '../support/qrelay.ts';

test("the API's own queries run on MariaDB", async () => {
  const server = await MariaDbServer.start();
  onTestFinished(() => server.stop());
  const flow = Flow.between(
    'embedded',
    await MariaDatabase.create(server.port),
    await MariaDatabase.create(server.port),
  );
  await flow.source.query('CREATE TABLE filed (id int PRIMARY KEY); CREATE TABLE added (id int PRIMARY KEY)');
  flow.subscribe([{ table: 'filed' }], {}, { monitorSeconds: 1 });
  flow.env.QRELAY_ADMIN_TOKEN = 'the-token-of-an-operator';
  const { ok } = apiClient(await addressOf(flow.spawn('run')), flow.env.QRELAY_ADMIN_TOKEN);
  const map = `/maps/${flow.map}`;

  await ok(`POST ${map}/subscriptions`, { rules: [{ table: 'added' }] });
  await flow.wait();
  await flow.target.query('INSERT INTO added VALUES (1)');
  await flow.source.query('INSERT INTO added VALUES (1), (2)');
  const [hot] = await until(async () => ok(`GET ${map}/hot-tables`).then((tables) => tables.length > 0 && tables));
  expect(hot).toEqual({ name: `${flow.source.name}.added`, inserts: 2, updates: 0, deletes: 0 });
  const lists = await Promise.all([`${map}/exceptions`, '/events', '/audit'].map((path) => ok(`GET ${path}`)));
  const { points } = await ok(`GET ${map}/activity`);
  for (const { time } of [...lists.map(({ items }) => items[0]), points[0]]) {
    expect(time).toMatch(/^\d{4}-\d\d-\d\dT[\d:.]+Z$/);
    expect(Math.abs(Date.parse(time) - Date.now())).toBeLessThan(600_000);
  }

  const { version } = (await ok(`GET ${map}/subscriptions`)).find(({ name }) => name === hot.name);
  await ok(`DELETE ${map}/subscriptions/${hot.name}?version=${version}`);
  expect(await ok(`GET ${map}/subscriptions`)).toMatchObject([{ owner: 'file' }]);
});
