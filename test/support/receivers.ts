import { once } from 'node:events';
import { createServer } from 'node:http';
import { json, text } from 'node:stream/consumers';
import { SMTPServer } from 'smtp-server';
import { onTestFinished } from 'vitest';

/** A mail server on loopback that wants a login. */
export async function startMailServer(password: string) {
  const mails: { to: string[]; text: string }[] = [];
  const server = new SMTPServer({
    disabledCommands: ['STARTTLS'],
    allowInsecureAuth: true,
    disableReverseLookup: true,
    closeTimeout: 1,
    onAuth: (auth, _session, done) =>
      auth.password === password ? done(null, { user: 1 }) : done(new Error('Wrong login')),
    onRcptTo: ({ address }, _session, done) => done(address.startsWith('nobody') ? new Error('No such user') : null),
    async onData(stream, { envelope }, done) {
      mails.push({
        to: envelope.rcptTo.map(({ address }) => address),
        text: (await text(stream)).replaceAll('=\r\n', ''),
      });
      done();
    },
  }).on('error', () => {});
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close());
  return { mails, url: `smtp://qrelay:${encodeURIComponent(password)}@127.0.0.1:${server.server.address().port}` };
}

/** An HTTP server on loopback. It keeps only the requests that it answers with 200. */
export async function startWebhook() {
  const hook = {
    status: 200,
    refused: 0,
    url: '',
    requests: [] as { authorization?: string; body }[],
    notices: () => hook.requests.flatMap(({ body }) => body.alerts),
    /** Each notice in short. */
    told: () => hook.notices().map(({ status, kind, subject }) => `${status} ${kind} ${subject}`),
  };
  const server = createServer(async (request, response) => {
    const body = await json(request);
    if (hook.status === 200) hook.requests.push({ authorization: request.headers.authorization, body });
    else hook.refused++;
    response.writeHead(hook.status).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  hook.url = `http://127.0.0.1:${server.address().port}/hooks/s3cret-path`;
  return hook;
}
