import { once } from 'node:events';
import { createReadStream, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { connect } from 'amqplib';
import { spawnTool } from '../servers/postgres.ts';
import { type TestDatabase, uniqueName } from '../support/database.ts';
import { Installation } from './contenders.ts';
import { firstRead, lineUp, moment, type Results, record, seeded, writeBacklog } from './race.ts';
import { printResults } from './report.ts';
import type { Rig } from './rig.ts';
import { measureUsage } from './usage.ts';
import { bulk } from './workloads.ts';

interface Publisher {
  name: string;
  subscribe(rig: Rig, source: TestDatabase, folder: string): Promise<Publishing>;
}

interface Publishing {
  /** `end` is where the backlog ends in the log. */
  start(end: string): Promise<{ pids: Record<string, number>; done(): Promise<number> }>;
  /** Removes the slot, and returns how many inserts were published. */
  finish(): Promise<number>;
}

const INSERT_MARKS = {
  xml: '<insertRow ',
  csv: '"ISRT"',
  json: '"op":"insert"',
  debezium: '"op":"c"',
  wal2json: '"action":"I"',
};

async function countInFiles(folder: string, mark: string): Promise<number> {
  let count = 0;
  for (const name of readdirSync(folder)) {
    let carried = '';
    for await (const chunk of createReadStream(join(folder, name), { encoding: 'latin1', highWaterMark: 1 << 22 })) {
      count += (carried + chunk).split(mark).length - 1;
      carried = chunk.slice(1 - mark.length);
    }
  }
  return count;
}

const wal2json: Publisher = {
  name: 'wal2json, to a file',
  async subscribe(_rig, source, folder) {
    // Servers that have this setting load only the plug-ins that it lists.
    const listed = await source.value("SELECT current_setting('output_plugin_libraries', true)");
    if (listed !== null)
      await source.each(
        'ALTER SYSTEM SET output_plugin_libraries = pgoutput, wal2json',
        'SELECT pg_reload_conf(), pg_sleep(0.2)',
      );
    const slot = uniqueName('peer');
    await source.query(`SELECT pg_create_logical_replication_slot('${slot}', 'wal2json')`);
    return {
      async start(end) {
        const args = [
          '--start',
          '-S',
          slot,
          '-E',
          end,
          '-o',
          'format-version=2',
          '-o',
          'add-tables=public.*',
          '-f',
          join(folder, 'changes'),
          '-d',
        ];
        const child = spawnTool(source.server, 'pg_recvlogical', source.name, args);
        const exited = once(child, 'exit');
        return { pids: {}, done: () => exited.then(() => performance.now()) };
      },
      async finish() {
        await moment(async () => !(await source.value('SELECT 1 FROM pg_replication_slots WHERE active')));
        await source.query(`SELECT pg_drop_replication_slot('${slot}')`);
        return countInFiles(folder, INSERT_MARKS.wal2json);
      },
    };
  },
};

function qrelay(format: string, to: 'files' | 'a queue'): Publisher {
  return {
    name: `${format}, to ${to}`,
    async subscribe(rig, source, folder) {
      const queue = uniqueName('events');
      const destination = to === 'files' ? { files: folder } : { queue };
      const publications = {
        events: { source: 'from', format, ...destination, heartbeats: false, tables: [{ table: 'public.*' }] },
      };
      const installation = new Installation(rig, {
        broker: rig.broker.url,
        databases: { from: source.url },
        publications,
      });
      await installation.run('setup');
      return {
        async start() {
          // What `qrelay wait` does, without the time that a process takes to start.
          const { controlSchema } = installation;
          const [{ lsn }] = await source.query(
            `SELECT lpad(to_hex((pg_logical_emit_message(true, 'qrelay_' || id, 'wait') - '0/0')::bigint), 32, '0') AS lsn FROM ${controlSchema}.qrelay_installations`,
          );
          const pids = { capture: installation.serve('capture').child.pid };
          return {
            pids,
            done: () =>
              moment(
                () => source.value(`SELECT 1 FROM ${controlSchema}.ibmqrep_sendqueues WHERE restart_lsn >= '${lsn}'`),
                20,
              ),
          };
        },
        async finish() {
          const count =
            to === 'files'
              ? await countInFiles(folder, INSERT_MARKS[format])
              : await countInQueue(rig, queue, INSERT_MARKS[format]);
          await installation.remove();
          return count;
        },
      };
    },
  };
}

async function countInQueue({ broker }: Rig, queue: string, mark: string): Promise<number> {
  const connection = await connect(broker.url);
  const channel = await connection.createChannel();
  let count = 0;
  for (
    let message = await channel.get(queue, { noAck: true });
    message;
    message = await channel.get(queue, { noAck: true })
  ) {
    count += message.content.toString('latin1').split(mark).length - 1;
  }
  await connection.close();
  return count;
}

export async function publishing(rig: Rig): Promise<void> {
  const workload = bulk(0.4 * rig.scale);
  const rows = workload.transactions * workload.rowsPerTransaction;
  const source = await seeded(rig.source.address, workload.schema);
  const publishers = [
    wal2json,
    ...['xml', 'csv', 'json'].map((format) => qrelay(format, 'a queue')),
    ...['xml', 'csv', 'json', 'debezium'].map((format) => qrelay(format, 'files')),
  ];
  const entries = [];
  for (const { name, subscribe } of lineUp(rig, publishers)) {
    const folder = mkdtempSync(join(tmpdir(), 'qrelay-bench-'));
    entries.push({ name, folder, entry: await subscribe(rig, source, folder) });
  }
  await writeBacklog(rig, source, workload);
  const end = await source.value('SELECT pg_current_wal_lsn()');
  const results: Results = new Map();
  for (const { name, folder, entry } of entries) {
    const { pids, done } = await entry.start(end);
    const startedAt = await firstRead(source);
    const usage = measureUsage({ ...rig.pids(), target: undefined }, pids);
    record(results, name, { seconds: ((await done()) - startedAt) / 1000, ...usage() });
    // One more, for the finish line.
    const count = await entry.finish();
    if (count !== rows + 1) throw new Error(`${name} published ${count} inserts of ${rows + 1}.`);
    rmSync(folder, { recursive: true });
  }
  await source.drop();
  printResults(`Publishing ${rows.toLocaleString('en')} bulk inserts`, rows, results);
}
