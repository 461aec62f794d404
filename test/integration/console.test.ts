import { expect, onTestFinished, test } from 'vitest';
import { addressOf } from '../browser/api-client.ts';
import { CHROMIUM, hasChromium, openPage } from '../browser/chromium.ts';
import { Flow } from '../support/flow.ts';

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

  await press('Sign out');
  await see('Sign in to qrelay');
  await page.goto(`/#token=${users.vic.token}`);
  await see('Healthy');
  expect(page.url()).not.toContain('token');
  await visit('Subscriptions');
  await row('public.people').waitFor();
  expect(await page.getByRole('main').getByRole('button').allInnerTexts()).toEqual(['public.orders', 'public.people']);

  for (const secret of ['Bergen', 'Nowhere', 'onerror', PASSWORD, users.vic.token])
    expect(service.stderr).not.toContain(secret);
  await service.kill();
  await see('This is out of date. qrelay admin does not answer.');
  expect(faults).toEqual([]);
});
