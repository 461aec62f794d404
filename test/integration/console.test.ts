import { expect, onTestFinished, test } from 'vitest';
import { addressOf, apiClient } from '../browser/api-client.ts';
import { CHROMIUM, hasChromium, openPage } from '../browser/chromium.ts';
import { Flow } from '../support/flow.ts';
import { Network } from '../support/network.ts';

const MARKUP = '<img src=x onerror="document.title=1"><b>Ann</b>';
const PASSWORD = 'a long pass phrase';

test('in a browser, an operator adds a subscription, then finds a conflict, reads it and mends it', {
  timeout: 300_000,
}, async ({ skip }) => {
  skip(!hasChromium, `there is no ${CHROMIUM}`);
  const flow = await Flow.create(
    'embedded',
    `CREATE TABLE orders (id int PRIMARY KEY); INSERT INTO orders VALUES (1);
     CREATE TABLE people (id int PRIMARY KEY, name text, city text, note text);
     INSERT INTO people VALUES (1, 'Ann', 'Oslo', NULL), (2, 'Bo', 'Rome', NULL)`,
  );
  const users = { ana: { role: 'operator', password: PASSWORD }, vic: { token: 'a-token-for-a-viewer' } };
  flow.subscribe([{ table: 'orders' }], {}, { monitorSeconds: 1, admin: { users } });
  const [service] = await flow.start();
  const { page, faults, close } = await openPage(await addressOf(service));
  onTestFinished(close);
  const press = (name: string) => page.getByRole('button', { name, exact: true }).click();
  const confirm = (name: string) => page.getByRole('dialog').getByRole('button', { name, exact: true }).click();
  const visit = (name: string) => page.getByRole('navigation').getByRole('link', { name }).click();
  const see = (text: string | RegExp) => page.getByText(text).first().waitFor();
  const row = (hasText: string) => page.getByRole('row').filter({ hasText });

  await page.goto('/subscriptions');
  await press('Password');
  await page.getByLabel('Name').fill('ana');
  await page.getByLabel('Password').fill('not the pass phrase');
  await press('Sign in');
  await see('The name or the password is wrong.');
  await page.getByLabel('Password').fill(PASSWORD);
  await page.keyboard.press('Enter');

  await press('public.orders');
  await see('read-only here');
  expect(await page.getByLabel('On conflict').isDisabled()).toBe(true);
  await page.keyboard.press('Escape');

  await page.getByRole('link', { name: 'Add tables' }).click();
  await see('It has 2 tables.');
  await press('Continue');
  expect(await page.getByRole('checkbox', { name: 'public.orders' }).isDisabled()).toBe(true);
  await page.getByRole('checkbox', { name: 'public.people' }).check();
  await press('Continue');
  await page.getByLabel('Conflict check').selectOption('A');
  await press('Preview');
  await see('public.people would get 2 rows');
  await press('Continue');
  await see('Create public.people');
  expect(await flow.target.tables()).toEqual(['public.orders']);
  await press('Subscribe 1 table');
  await row('public.people').getByText('Active').waitFor();
  await flow.expectSame();

  await flow.target.query("UPDATE people SET name = $1, note = '' WHERE id = 1", [MARKUP]);
  await flow.source.query("UPDATE people SET city = 'Bergen' WHERE id = 1");
  await page.keyboard.press('5');
  await row('Values differ').waitFor();
  await page.getByLabel('Reason').selectOption('DUPLICATE');
  await see('Nothing matches');
  await page.getByLabel('Reason').selectOption('CHECKFAILED');
  await press('public.people');
  const comparison = page.locator('.comparison');
  await comparison.waitFor();
  expect((await comparison.locator('tr').allInnerTexts()).map((line) => line.split('\t')).sort()).toEqual([
    ['Column', 'Expected', 'Incoming', 'Found'],
    ['city', 'Oslo', 'Bergen', 'Oslo'],
    ['id', '1', '1', '1'],
    ['name', 'Ann', 'Ann', MARKUP],
    ['note', 'NULL', 'NULL', 'empty'],
  ]);
  expect((await comparison.locator('mark').allInnerTexts()).sort()).toEqual([MARKUP, 'Ann', 'NULL', 'empty']);
  await press('Retry');
  await see('Mended 1 exception.');
  await flow.expectSame();
  expect(await flow.exceptions('status')).toEqual([{ status: 'retried' }]);

  await flow.target.query("UPDATE people SET city = 'Nowhere' WHERE id = 2");
  await visit('Diffs and jobs');
  await press('Compare');
  await see('Nowhere');
  await press('Repair');
  await confirm('Repair');
  await see('1 repaired');
  await flow.expectSame();

  await visit('Queues');
  await press('Stop');
  await confirm('Stop');
  await see('Stopped by an operator.');
  await press('Start');
  await see('is started.');
  await visit('Activity');
  await row('public.people').waitFor();
  await page.getByRole('img', { name: 'Latency over time' }).waitFor();
  await visit('Event log');
  await row('public.people').first().waitFor();
  await visit('Alerts');
  await see('No schedules');
  await visit('Audit trail');
  await row('Retry exceptions').getByText('ana').waitFor();

  await visit('Subscriptions');
  await press('public.people');
  await press('Subscribe again…');
  const fill = (label: string, text: string) => page.getByLabel(label, { exact: true }).fill(text);
  await fill('Name', 'few');
  await fill('Target table', 'few');
  await page.getByText('Filter and mask').click();
  await fill('Row filter', 'id > 1 AND ctiy IS NOT NULL');
  await press('Validate');
  expect(await page.getByRole('alert').locator('pre').textContent()).toBe(
    '  id > 1 AND ctiy IS NOT NULL\n             ^',
  );
  await fill('Row filter', 'id > 1');
  await fill('Without these columns', 'note');
  await press('Add to Masks');
  await fill('Masks 1 name', 'city');
  await page.getByLabel('Masks 1', { exact: true }).selectOption('keepFirst');
  await fill('Masks 1 keepFirst', '1');
  await page.getByText('Map columns').click();
  await press('Add to Derived columns');
  await fill('Derived columns 1 name', 'loud');
  await fill('Derived columns 1 expression', 'UPPER(name)');
  await press('Preview');
  await see('public.few would get 1 row');
  expect(
    (await page.locator('.preview tbody tr').allInnerTexts()).map((line) => line.split(/\s+/).join(' ')).sort(),
  ).toEqual(['2 Bo R*** BO', 'Left out 1 Ann', 'Sent 2 Bo']);
  await press('Review');
  await confirm('Subscribe');
  await row('few').getByText('Active').waitFor();
  expect(await flow.target.rows('few')).toEqual(['(2,Bo,R***,BO)']);
  await press('few');
  await fill('Row filter', 'id < 2');
  await press('Review changes');
  await see('Empty public.few and load it again');
  await confirm('Save and load again');
  await page.getByRole('dialog').waitFor({ state: 'hidden' });
  await flow.wait();
  expect(await flow.target.rows('few')).toEqual(['(1,Ann,B*****,ANN)']);

  await press('Sign out');
  await see('Sign in to qrelay');
  await page.goto(`/#token=${users.vic.token}`);
  await see('Healthy');
  expect(page.url()).not.toContain('token');
  await visit('Subscriptions');
  await row('few').waitFor();
  expect(await page.getByRole('main').getByRole('button').allInnerTexts()).toEqual([
    'few',
    'public.orders',
    'public.people',
  ]);

  for (const secret of ['Bergen', 'Nowhere', 'onerror', PASSWORD, users.vic.token])
    expect(service.stderr).not.toContain(secret);
  await service.kill();
  await see('This is out of date. qrelay admin does not answer.');
  expect(faults).toEqual([]);
});

test('status and the console show each direction between peers, and tombstones only when they are stopped', async ({
  skip,
}) => {
  skip(!hasChromium, `there is no ${CHROMIUM}`);
  const { flow, nodes } = await Network.create('embedded', ['pg', 'pg']);
  await nodes.a.query('CREATE TABLE t (id int PRIMARY KEY)');
  flow.configure({ peers: { world: { nodes: { a: 7, b: 9 }, agents: 1, subscriptions: [{ table: 't' }] } } });
  await flow.ok('setup');
  const token = 'the-token-of-an-operator';
  const service = flow.spawn('run', { QRELAY_ADMIN_TOKEN: token });
  const address = await addressOf(service);
  const { call, ok } = apiClient(address, token);
  await flow.wait();
  const { page, faults, close } = await openPage(address);
  onTestFinished(close);
  await page.goto(`/subscriptions#token=${token}`);
  await page.getByText('Latest wins').waitFor();
  expect(await page.getByRole('main').innerText()).not.toMatch(/qrelay_gone|Add tables/);
  const addition = await call('POST /maps/world_a_to_b/subscriptions', { rules: [{ table: 't', name: 'x' }] });
  expect(addition.body.remedy).toContain('peers.world');
  await ok('GET /maps/world_a_to_b/exceptions?status=overruled&reason=P2PVERLOSER');

  await ok('POST /maps/world_a_to_b/stop', { subscription: 'public.qrelay_gone_t' });
  await page.getByRole('button', { name: 'public.qrelay_gone_t', exact: true }).waitFor();
  await page.keyboard.press('1');
  const picture = page.getByRole('img', { name: 'How a, b are joined' });
  await picture.getByText('Stopped').waitFor();
  expect(await picture.locator('.role').allTextContents()).toEqual(['node 7', 'node 9']);
  expect(await picture.locator('.lag text').allTextContents()).toEqual(['Stopped', expect.stringMatching(/\d m?s$/)]);
  expect(faults).toEqual([]);

  await service.kill();
  await nodes.a.query(
    `INSERT INTO asn.ibmqrep_exceptions (recvq, exception_time, src_commit_lsn, reason, status, is_applied, unsettled)
     SELECT 'qrelay.world_b_to_a', now(), '0', 'P2PVERLOSER', 'overruled', 'N', unnest('{Y,Y,NULL}'::text[])`,
  );
  const { stdout } = await flow.cli('status');
  expect(stdout).toMatch(/^peers world +a \(node 7\), b \(node 9\)$/m);
  expect(stdout).toMatch(/TO COMPARE\nworld_a_to_b +a +b +active .* 0\nworld_b_to_a +b +a +active .* 2\n/);
  expect(stdout.match(/^public.qrelay_gone_t +\w+/gm)).toEqual(['public.qrelay_gone_t  world_a_to_b']);
});
