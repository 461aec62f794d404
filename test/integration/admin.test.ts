import { cpSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { addressOf, apiClient } from '../browser/api-client.ts';
import { Flow } from '../support/flow.ts';
import { Qrelay, until } from '../support/qrelay.ts';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const TOKENS = { QRELAY_ADMIN_TOKEN: 'the-token-of-an-operator', QRELAY_VIEWER_TOKEN: 'the-token-of-a-viewer' };
const PASSWORD = 'a long pass phrase';

test('every route needs a token, and every change an operator; a database that is down is told as such', async () => {
  const flow = await Flow.create('embedded');
  flow.subscribe([{ table: '*.*' }], {}, { admin: { users: { ana: { role: 'operator', password: '${ANA}' } } } });
  const url = new URL(flow.target.url);
  Object.assign(url, { password: 'hush-hush', pathname: '/absent' });
  const env = { ...TOKENS, ANA: PASSWORD, TARGET_URL: url.href };
  const [service, replica] = [flow.spawn('admin', env), flow.spawn('admin', env)];
  const address = await addressOf(service);
  const [nobody, stranger, viewer, operator] = [
    undefined,
    'not-one-of-the-tokens',
    TOKENS.QRELAY_VIEWER_TOKEN,
    TOKENS.QRELAY_ADMIN_TOKEN,
  ].map((token) => apiClient(address, token));

  for (const probe of ['/healthz', '/readyz', '/metrics']) expect((await service.get(probe)).status).toBe(200);
  const { paths } = await viewer.ok('GET /openapi.json');
  const routes = Object.entries(paths)
    .flatMap(([path, methods]) => Object.keys(methods).map((method) => `${method.toUpperCase()} ${path.slice(4)}`))
    .map((route) => route.replace('{map}', flow.map).replace(/\{\w+\}/, '1'))
    .filter((route) => !route.endsWith('/session'));
  expect(routes).toContain(`POST /maps/${flow.map}/exceptions/retry`);
  for (const route of [...routes, 'GET /openapi.json', 'GET /session']) {
    expect([(await nobody.call(route)).status, (await stranger.call(route)).status], route).toEqual([401, 401]);
    const answer = await viewer.call(route);
    if (route.startsWith('GET')) expect([200, 400, 409, 503], route).toContain(answer.status);
    else expect(answer.status, route).toBe(403);
    expect(JSON.stringify(answer.body)).not.toContain('hush');
  }

  expect(await operator.ok('POST /databases/from/test')).toMatchObject({ reachable: true, tables: 0 });
  expect(await operator.ok('POST /databases/to/test')).toEqual({
    reachable: false,
    problem: expect.stringContaining('absent'),
  });
  expect((await operator.call(`POST /databases/${encodeURIComponent(flow.source.url)}/test`)).status).toBe(400);
  expect((await operator.call(`POST /maps/${flow.map}/stop`)).status).toBe(503);
  expect(await viewer.ok('GET /status')).toMatchObject({ healthy: false });
  expect((await viewer.ok('GET /events')).problems).toHaveLength(2);

  const signIn = (password: string) => nobody.call('POST /session', { user: 'ana', password });
  const setCookie = (await signIn(PASSWORD)).headers.get('set-cookie');
  expect(setCookie).toMatch(/HttpOnly; SameSite=Strict/);
  const cookie = setCookie.split(';')[0];
  const fromConsole = { cookie, 'x-requested-with': 'qrelay' };
  const statusOf = async (route: string, headers: object) => (await nobody.call(route, undefined, headers)).status;
  expect((await apiClient(await addressOf(replica)).call('GET /session', undefined, { cookie })).body).toEqual({
    name: 'ana',
    role: 'operator',
  });
  expect(await statusOf('GET /session', { cookie: cookie.replace('=ana', '=admin') })).toBe(401);
  expect(await statusOf('POST /databases/from/test', { cookie })).toBe(403);
  expect(await statusOf('POST /databases/from/test', fromConsole)).toBe(200);
  expect(await statusOf('DELETE /session', fromConsole)).toBe(200);
  expect(await statusOf('GET /session', { cookie })).toBe(401);
  for (let attempt = 1; attempt < 10; attempt++) expect((await signIn('')).status).toBe(401);
  expect((await signIn(PASSWORD)).status).toBe(429);
  expect((await nobody.call('POST /session', { token: TOKENS.QRELAY_VIEWER_TOKEN })).status).toBe(200);
  for (const secret of ['hush', PASSWORD, ...Object.values(TOKENS)]) expect(service.stderr).not.toContain(secret);

  expect(await flow.cli('admin')).toMatchObject({ code: 2, stderr: expect.stringContaining('ANA is not set') });
  expect(await flow.spawn('admin', { ...env, QRELAY_ADMIN_TOKEN: 'short' }).result()).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('16 to 512'),
  });
});

test('the API adds, changes and removes its own subscriptions, and records each change', async () => {
  const flow = await Flow.create(
    'embedded',
    `CREATE TABLE filed (id int PRIMARY KEY); CREATE TABLE "a/b ?%" (id int PRIMARY KEY, v text); INSERT INTO "a/b ?%" VALUES (1, 'x')`,
  );
  flow.subscribe([{ table: 'filed' }]);
  // A build with no console, and a log level that hides all else.
  for (const part of ['dist/services', 'package.json'])
    cpSync(join(ROOT, part), join(flow.folder, part), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(flow.folder, 'node_modules'));
  const program = join(flow.folder, 'dist/services/cli/main.js');
  const service = new Qrelay(['run', '--log-level', 'error'], { program, cwd: flow.folder, env: flow.env });
  onTestFinished(async () => void (await service.kill()));
  const [, address, token] = await service.logged(/(http:[^"]+)\/#token=([\w-]+)/);
  expect(await (await fetch(address)).text()).toContain('not built');
  const { call, ok } = apiClient(address, token);
  const list = `/maps/${flow.map}/subscriptions`;
  const name = 'public."a/b ?%"';
  const one = (table: string) => `${list}/${encodeURIComponent(table)}`;
  const read = async (table: string) => (await ok(`GET ${list}`)).find((subscription) => subscription.name === table);
  const statuses = async (...calls) => (await Promise.all(calls)).map(({ status }) => status).sort();

  expect((await call(`POST ${list}`, { rules: [{ table: name, conflictRule: 'Z' }] })).body.problem).toContain(
    'rules/0/conflictRule',
  );
  expect((await call(`POST ${list}`, { rules: [{ table: '*.*' }] })).body.problem).toBe(
    'public.filed is defined by the configuration file.',
  );
  const add = () => call(`POST ${list}`, { rules: [{ table: name }] });
  expect(await statuses(add(), add())).toEqual([200, 409]);

  const { rule, version } = await read(name);
  expect((await call(`PUT ${one(name)}`, { rule: { ...rule, target: 'elsewhere' }, version })).status).toBe(400);
  const edit = (conflictRule: string) => call(`PUT ${one(name)}`, { rule: { ...rule, conflictRule }, version });
  const edits = await Promise.all([edit('A'), edit('C')]);
  expect(await statuses(...edits)).toEqual([200, 409]);
  expect((await read(name)).rule.conflictRule).toBe(edits[0].status === 200 ? 'A' : 'C');
  const filed = await read('public.filed');
  expect(
    await statuses(
      call(`DELETE ${one(name)}?version=${version}`),
      call(`PUT ${one(filed.name)}`, { rule: filed.rule, version: filed.version }),
      call(`DELETE ${one(filed.name)}?version=${filed.version}`),
    ),
  ).toEqual([409, 409, 409]);

  await flow.ok('setup', '--prune');
  await flow.source.query(`UPDATE "a/b ?%" SET v = 'y'`);
  await flow.expectSame();
  await flow.target.query(`DELETE FROM "a/b ?%"`);
  await ok(`POST /maps/${flow.map}/refresh`, { subscription: name });
  await flow.expectSame();

  const remove = `DELETE ${one(name)}?version=${(await read(name)).version}`;
  await ok(`${remove}&dryRun=true`);
  await ok(remove);
  await flow.source.query(`UPDATE "a/b ?%" SET v = 'z'; INSERT INTO filed VALUES (1)`);
  await flow.expectSame('filed');
  expect(await flow.target.rows('"a/b ?%"')).toEqual(['(1,y)']);
  expect(await flow.source.value(`SELECT relreplident FROM pg_class WHERE relname = 'a/b ?%'`)).toBe('d');
  expect(await flow.source.column('SELECT tablename FROM pg_publication_tables')).not.toContain('a/b ?%');

  const trail = [];
  for (let page = await ok('GET /audit?limit=3'); ; page = await ok(`GET /audit?limit=3&cursor=${page.next}`)) {
    trail.push(...page.items);
    if (!page.next) break;
  }
  expect(trail.map(({ outcome }) => outcome).sort()).toEqual([...Array(4).fill('done'), ...Array(7).fill('failed')]);
  expect(trail[0]).toMatchObject({
    user: 'admin',
    action: 'remove subscription',
    subject: `${flow.map}/${name}`,
    outcome: 'done',
  });

  await flow.target.query('ALTER TABLE asn.qrelay_target_audit ADD CHECK (false) NOT VALID');
  expect((await call(`POST /maps/${flow.map}/stop`)).status).toBe(503);
  expect(await ok('GET /status')).toMatchObject({ healthy: true, queueMaps: [{ state: 'active' }] });
  expect(service.stderr.split(token)).toHaveLength(2);
});

test('the API shows a queue without disturbing it, skips what stops it, and settles exceptions', async () => {
  const flow = await Flow.create('broker', 'CREATE TABLE t (id int PRIMARY KEY, v text)');
  flow.subscribe([{ table: 't' }], {}, { monitorSeconds: 1 });
  await flow.start();
  const service = flow.spawn('admin', TOKENS);
  const { call, ok } = apiClient(await addressOf(service), TOKENS.QRELAY_ADMIN_TOKEN);
  const map = `/maps/${flow.map}`;
  const state = async () => (await ok('GET /status')).queueMaps[0].state;

  await ok(`POST ${map}/pause`);
  expect((await ok('GET /status')).queueMaps[0].reason).toMatch(/^Paused/);
  await ok(`POST ${map}/resume`);
  await ok(`POST ${map}/stop`);
  await flow.target.query("INSERT INTO t VALUES (1, 'mine'), (2, 'mine'); ALTER TABLE t ADD CHECK (v <> 'refused')");
  await flow.source.each(
    ...['first', 'second', 'refused', 'last'].map((v, i) => `INSERT INTO t VALUES (${i + 1}, '${v}')`),
  );
  const look = async () => (await ok(`GET ${map}/messages`)).transactions.map(({ changes }) => changes[0].after.v);
  await until(async () => (await look()).length === 4);
  expect(await Promise.all([look(), look()])).toEqual(Array(2).fill(['first', 'second', 'refused', 'last']));
  await ok(`POST ${map}/start`);
  await until(async () => (await state()) === 'stopped');
  await ok(`POST ${map}/skip`, { position: (await ok(`GET ${map}/messages`)).stoppedAt });
  await flow.wait();
  expect(await flow.target.rows('t')).toEqual(['(1,mine)', '(2,mine)', '(4,last)']);

  const open = async (query = '') => (await ok(`GET ${map}/exceptions?openOnly=true${query}`)).items;
  expect((await open()).map(({ reason }) => reason)).toEqual(['SKIPPED', 'DUPLICATE', 'DUPLICATE']);
  const [second] = await open('&reason=DUPLICATE&limit=1');
  expect(second.time).toMatch(/^\d{4}-\d\d-\d\dT[\d:.]+Z$/);
  expect(await ok(`GET ${map}/exceptions/${second.id}`)).toMatchObject({
    after: { v: 'second' },
    found: { v: 'mine' },
  });
  for (const body of [{}, { ids: [] }, { all: true, table: 't' }])
    expect((await call(`POST ${map}/exceptions/dismiss`, body)).status).toBe(400);
  for (const query of ['cursor=m%3Dx', 'since=yesterday', 'limit=0', 'subscription=%00'])
    expect((await call(`GET ${map}/exceptions?${query}`)).status, query).toBe(400);
  await ok(`POST ${map}/exceptions/dismiss`, { ids: [second.id] });
  const { job } = await ok(`POST ${map}/exceptions/retry`, { all: true, reason: 'DUPLICATE' });
  await until(async () => (await ok(`GET /jobs/${job.id}`)).state === 'done');
  expect(await flow.target.rows('t')).toEqual(['(1,first)', '(2,mine)', '(4,last)']);
  expect((await open()).map(({ reason }) => reason)).toEqual(['SKIPPED']);

  await until(async () => (await ok(`GET ${map}/hot-tables`))[0]?.inserts >= 3);
  expect(
    (await ok(`GET ${map}/activity`)).points.some(({ rowsPerSecond, queueMs }) => rowsPerSecond > 0 && queueMs > 0),
  ).toBe(true);
  expect(service.stderr + JSON.stringify(await ok('GET /audit'))).not.toMatch(/\bmine\b/);
});
