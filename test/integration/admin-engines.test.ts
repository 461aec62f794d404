import { expect, onTestFinished, test } from 'vitest';
import { addressOf, apiClient } from '../browser/api-client.ts';
import { drivers } from '../conformance/drivers.ts';
import { postgres } from '../conformance/postgres.ts';
import { uniqueName } from '../support/database.ts';
import { IS_FULL_RUN } from '../support/extent.ts';
import { Flow } from '../support/flow.ts';
import { until } from '../support/qrelay.ts';

const TOKEN = 'the-token-of-an-operator';

test.for(drivers.filter((driver) => driver !== postgres && (IS_FULL_RUN || !driver.isStandIn)))(
  "the API's own queries run at a $name target",
  { timeout: 300_000 },
  async (driver, { skip }) => {
    if (driver.unavailable) skip(driver.unavailable);
    const [from, to] = [await postgres.start(), await driver.start()];
    onTestFinished(async () => void (await Promise.all([from.stop(), to.stop()])));
    const controlSchema = uniqueName('asn');
    const [source, target] = [await from.create(controlSchema), await to.create(controlSchema)];
    const flow = Flow.between('embedded', source, target);
    await source.define('CREATE TABLE filed (id int PRIMARY KEY)', 'CREATE TABLE added (id int PRIMARY KEY)');
    flow.subscribe([{ table: 'filed' }], {}, { monitorSeconds: 1, controlSchema });
    const { ok } = apiClient(await addressOf(flow.spawn('run', { QRELAY_ADMIN_TOKEN: TOKEN })), TOKEN);
    const map = `/maps/${flow.map}`;
    const added = async () => (await ok(`GET ${map}/subscriptions`)).find(({ name }) => name === 'public.added');

    await ok(`POST ${map}/subscriptions`, { rules: [{ table: 'added' }] });
    await flow.wait();
    await target.transaction(['INSERT INTO added VALUES (1)']);
    await source.transaction(['INSERT INTO added VALUES (1), (2)']);
    const hot = await until(async () => (await ok(`GET ${map}/hot-tables`))[0]);
    expect(hot).toEqual({ name: 'public.added', inserts: 2, updates: 0, deletes: 0 });
    const lists = await Promise.all(
      [`${map}/exceptions`, '/events?limit=1', '/audit'].map((path) => ok(`GET ${path}`)),
    );
    const older = await ok(`GET /events?cursor=${lists[1].next}`);
    expect([...lists[1].problems, ...lists[2].problems, ...older.problems]).toEqual([]);
    const { points } = await ok(`GET ${map}/activity`);
    for (const { time } of [...lists.map(({ items }) => items[0]), points[0]]) {
      expect(time).toMatch(/^\d{4}-\d\d-\d\dT[\d:.]+Z$/);
      expect(Math.abs(Date.parse(time) - Date.now())).toBeLessThan(600_000);
    }

    await ok(`DELETE ${map}/subscriptions/public.added?version=${(await added()).version}`);
    expect(await added()).toBeUndefined();
  },
);
