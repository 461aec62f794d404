import { execFile, spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import Ajv from 'ajv';
import { expect, type TestContext } from 'vitest';
import { findProgram } from '../servers/binaries.ts';
import type { Flow } from './flow.ts';
import { outsideFile } from './outside-data.ts';

const docs = (path: string) => fileURLToPath(new URL(`../../docs/${path}`, import.meta.url));
const run = (program: string, args: string[]) => promisify(execFile)(program, args, { maxBuffer: 2 ** 30 });

/** Takes all that a queue holds. */
export function takeMessages(flow: Flow, queue = flow.queue) {
  return flow.withChannel(async (channel) => {
    const messages = [];
    for (let one = await channel.get(queue, { noAck: true }); one; one = await channel.get(queue, { noAck: true })) {
      messages.push({
        ...one.properties,
        content: one.content,
        text: one.content.toString(),
        routingKey: one.fields.routingKey,
      });
    }
    return messages;
  });
}

/** Returns a function that runs the manual's Python consumer, and puts what it rebuilt into the target. */
export function mirrorConsumer({ skip }: TestContext, flow: Flow) {
  const python = ['python3', '/usr/bin/python3'].find(
    (program) => spawnSync(program, ['-c', 'import pika']).status === 0,
  );
  if (!python) skip('python3-pika is not installed');
  return async (): Promise<string[]> => {
    const layout = await flow.json('publication', 'describe', flow.map);
    writeFileSync(join(flow.folder, 'layout.json'), JSON.stringify(layout));
    const { stdout } = await run(python, [
      docs('consumers/mirror.py'),
      flow.env.BROKER_URL,
      flow.queue,
      join(flow.folder, 'layout.json'),
    ]);
    const rebuilt = JSON.parse(stdout);
    await flow.target.tool('psql', ['-q'], await flow.source.tool('pg_dump', ['--section=pre-data']));
    for (const { name, columns } of layout.tables) {
      const values = columns.map(({ name, type }) =>
        type === 'bytea' ? `decode(r ->> '${name}', 'hex')` : `(r ->> '${name}')::${type}`,
      );
      const insert = `INSERT INTO ${name} (${columns.map((column) => column.name)}) SELECT ${values} FROM json_array_elements($1) r`;
      await flow.target.query(insert, [JSON.stringify(rebuilt[name])]);
    }
    return Object.keys(rebuilt);
  };
}

/** Returns a check of messages against IBM's schema. */
export function xmlValidator(context: TestContext, flow: Flow) {
  const schema = outsideFile(context, 'event-publisher/mqcap.xsd');
  if (!findProgram('xmllint')) context.skip('xmllint is not installed');
  return async (messages: { text: string }[]) => {
    const folder = mkdtempSync(join(flow.folder, 'xml-'));
    const files = messages.map((_, i) => join(folder, `${i}.xml`));
    for (const [i, file] of files.entries()) writeFileSync(file, messages[i].text);
    const { stderr } = await run('xmllint', ['--noout', '--huge', '--schema', schema, ...files]);
    expect(stderr.match(/ validates$/gm)).toHaveLength(messages.length);
  };
}

const matchesSchema = new Ajv({ strict: false }).compile(JSON.parse(readFileSync(docs('event.schema.json'), 'utf8')));

/** Parses a JSON message, which must match the published schema. */
export function parseEvent({ text }: { text: string }) {
  const event = JSON.parse(text);
  expect(matchesSchema(event) || matchesSchema.errors, text.slice(0, 500)).toBe(true);
  return event;
}
