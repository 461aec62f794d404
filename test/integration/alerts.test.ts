import { expect, test } from 'vitest';
import { administer } from '../support/database.ts';
import { Flow } from '../support/flow.ts';
import { until } from '../support/qrelay.ts';
import { startMailServer, startWebhook } from '../support/receivers.ts';

const SCHEMA = 'CREATE TABLE a (id int PRIMARY KEY, note text); CREATE TABLE b (id int PRIMARY KEY)';
const QUICK = { checkSeconds: 1, holdSeconds: 2, clearSeconds: 0 };

async function alerting(mode, alerts = {}, top = {}) {
  const [flow, mail, hook] = await Promise.all([
    Flow.create(mode, SCHEMA),
    startMailServer('s3cret/pw'),
    startWebhook(),
  ]);
  const email = { smtp: '${SMTP_URL}', from: 'qrelay@example.com', to: ['ops@example.com', 'dba@example.com'] };
  const webhook = { url: '${HOOK_URL}', token: '${HOOK_TOKEN}' };
  flow.subscribe([{ table: '*.*' }], { agents: 1 }, { alerts: { email, webhook, ...QUICK, ...alerts }, ...top });
  const secrets = { SMTP_URL: mail.url, HOOK_URL: hook.url, HOOK_TOKEN: 's3cret-token' };
  const hear = (notice: string) =>
    until(
      () => hook.told().includes(notice),
      () => `${notice} among ${hook.told()}`,
    );
  return { flow, mail, hook, secrets, hear };
}

test('a test alert goes by every channel, and a failure names its cause but no secret', async () => {
  const { flow, mail, hook, secrets } = await alerting('embedded');
  const send = (env = {}) => flow.spawn(['alerts', 'test'], { ...secrets, ...env }).result();
  expect(await send()).toMatchObject({ code: 0, stdout: 'email: sent.\nwebhook: sent.\n' });
  expect(mail.mails).toEqual([
    { to: ['ops@example.com', 'dba@example.com'], text: expect.stringContaining('Subject: [qrelay] TEST') },
  ]);
  expect(hook.requests).toMatchObject([
    { authorization: 'Bearer s3cret-token', body: { alerts: [{ status: 'test' }] } },
  ]);

  hook.status = 503;
  const failed = await send({ SMTP_URL: mail.url.replace('s3cret', 's3cret2') });
  expect(failed.code).toBe(1);
  expect(failed.stderr).toMatch(/email: not sent.*Wrong login\nwebhook: not sent.*status 503/);
  expect(failed.output).not.toContain('s3cret');
  expect(await send({ HOOK_TOKEN: '' })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('HOOK_TOKEN is not set'),
  });

  hook.status = 200;
  const email = { smtp: mail.url, from: 'qrelay@example.com', to: ['ops@example.com', 'nobody@example.com'] };
  flow.subscribe([{ table: '*.*' }], {}, { alerts: { email, webhook: hook.url.replace('//', '//me:p%40ss@') } });
  expect(await send()).toMatchObject({ code: 1, stderr: expect.stringContaining('refused nobody@example.com') });
  expect(hook.requests[1].authorization).toBe(`Basic ${btoa('me:p@ss')}`);
});

test('each trouble is told once and so is its end, through replicas, kills, a failing channel and lost databases', async () => {
  const { flow, mail, hook, secrets, hear } = await alerting('broker');
  const { map } = flow;
  // Capture and apply have none of the secrets.
  const [, apply] = await flow.start();
  expect(await flow.cli('alerts')).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining('Nothing is checking'),
  });
  const replicas = [flow.spawn('jobs', secrets), flow.spawn('jobs', secrets)];
  await flow.target.query(`
    CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'no %', NEW.note; END $$;
    CREATE TRIGGER refuse BEFORE INSERT ON a FOR EACH ROW EXECUTE FUNCTION refuse(); ALTER TABLE a ENABLE ALWAYS TRIGGER refuse`);
  hook.status = 500;
  await flow.source.query("INSERT INTO a VALUES (1, 's3cret-value')");
  await until(() => hook.refused > 0 && mail.mails.some(({ text }) => text.includes('is stopped')));
  hook.status = 200;
  await hear(`firing stopped ${map}`);
  await until(async () => (await flow.json('alerts', 'list')).every(({ undelivered }) => undelivered.length === 0));
  const firing = JSON.parse(await flow.ok('alerts', 'list', '--json'));
  expect(firing.map(({ kind }) => kind).sort()).toEqual(['exceptions', 'stopped']);

  await replicas.find(({ stderr }) => stderr.includes('Sent by')).kill();
  replicas.push(flow.spawn('jobs', secrets));
  await until(async () => (await (await replicas[2].get('/readyz')).json()).parts.alerts);
  const reachable = (allowed: boolean, { server, name }) =>
    administer(
      server,
      `ALTER DATABASE ${name} ALLOW_CONNECTIONS ${allowed}`,
      `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '${name}' AND NOT ${allowed}`,
    );
  await reachable(false, flow.target);
  await hear('firing down database to');
  await reachable(false, flow.source);
  await hear('firing down database from');
  await Promise.all([reachable(true, flow.source), reachable(true, flow.target)]);
  await hear('resolved down database to');
  await hear('resolved down database from');

  await flow.target.query('DROP TRIGGER refuse ON a');
  await flow.ok('start', map);
  await hear(`resolved stopped ${map}`);
  await hear(`resolved exceptions ${map}`);
  // How long the services took to come back is not this test's to say.
  expect(
    hook
      .told()
      .filter((notice) => !/ (apply|capture|queue) /.test(notice))
      .sort(),
  ).toEqual(
    ['firing', 'resolved'].flatMap((status) =>
      ['down database from', 'down database to', `exceptions ${map}`, `stopped ${map}`].map(
        (what) => `${status} ${what}`,
      ),
    ),
  );
  await apply.kill();
  await hear(`firing down apply ${map}`);
  const mailed = mail.mails.map(({ text }) => text.split('\r\n\r\n').slice(1).join('\n')).join('\n');
  expect(mailed.match(/(ALERT|RESOLVED): \w+ is stopped/g)).toEqual([
    `ALERT: ${map} is stopped`,
    `RESOLVED: ${map} is stopped`,
  ]);
  expect(JSON.stringify([mail.mails, hook.notices(), replicas.map(({ stderr }) => stderr)])).not.toContain('s3cret');
});

test('a service that is down, lag, retained log, a stopped table and one out of sync are all told', async () => {
  const top = { heartbeatSeconds: 1, retainedLogWarningMb: 1 };
  const { flow, secrets, hear } = await alerting('embedded', { lagSeconds: 1, holdSeconds: 0 }, top);
  const { map } = flow;
  Object.assign(flow.env, secrets);
  await flow.start();
  await flow.ok('stop', 'a');
  await hear(`firing paused ${map}/public.a`);
  await flow.stopServices();
  await flow.source.query("INSERT INTO a SELECT n, repeat('x', 500) FROM generate_series(1, 4000) n; DROP TABLE b");
  await flow.target.query("UPDATE asn.ibmqrep_targets SET state_info = 'Out of sync: x.' WHERE subname = 'public.a'");
  flow.spawn('jobs');
  const expected = [
    'down capture from',
    `down apply ${map}`,
    `lag ${map}`,
    'retained-log from',
    `out-of-sync ${map}/public.a`,
    `out-of-sync ${map}/public.b`,
  ];
  for (const notice of expected) await hear(`firing ${notice}`);

  // Nobody asked for this stop, so `ignore: [paused]` must not hide it.
  await flow.target.query("UPDATE asn.ibmqrep_recvqueues SET state = 'I', stop_cause = 'rewound'");
  await hear(`firing stopped ${map}`);
});
