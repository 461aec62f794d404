import { createHash } from 'node:crypto';
import { isIP } from 'node:net';
import { Queue, Worker } from 'bullmq';
import { Redis } from 'ioredis';
import type { Config } from '../config/config.ts';
import { messageOf, UsageError } from '../model/errors.ts';
import type { Scope } from '../runtime/scope.ts';
import { splitTls, tlsRemedy } from '../runtime/tls.ts';
import { LEAD } from './job.ts';
import type { Vacancy } from './vacancies.ts';

const LONGEST_DELAY_MS = 30_000;
const SILENCE_MS = 15_000;
const PING_MS = 2000;

/** All that Redis ever holds of a job. */
export interface Ticket {
  map: string;
  id: string;
  seat: number;
}

/** Hands vacant seats to the job processes that have room. Losing Redis ends the scope. Returns the way to offer one. */
export async function openJobQueue(scope: Scope, config: Config, work: (ticket: Ticket) => Promise<void>) {
  const connection = await connectRedis(scope, config.redis!());
  const maps = config.queueMaps.map(({ queue }) => queue).sort();
  const prefix = `{qrelay:${createHash('sha256').update(`${config.controlSchema} ${maps}`).digest('hex').slice(0, 12)}}`;
  const open = (name: string) => {
    // Entries vanish under a worker when Redis is wiped, which does no harm. A lost connection ends the scope.
    const queue = new Queue<Ticket>(name, { connection, prefix }).on('error', () => {});
    const worker = new Worker<Ticket>(name, ({ data }) => work(data), {
      connection,
      prefix,
      concurrency: config.jobs.concurrency,
    }).on('error', () => {});
    scope.own({ close: () => worker.close(true) });
    return queue;
  };
  // Two queues, so that helpers can never leave a job's lead without room.
  const [leads, helpers] = [open('lead'), open('help')];
  scope.every(PING_MS, () => connection.ping());
  return async ({ job, seat }: Vacancy): Promise<void> => {
    await (seat === LEAD ? leads : helpers).add(
      job.kind,
      { map: job.map, id: job.id, seat },
      {
        // Every process offers the same seat under the same id. A new attempt need not wait for a dead one's lock.
        jobId: `${job.id}-${job.attempts}-${seat}`,
        delay: seat === LEAD && job.failures > 0 ? Math.min(250 * 2 ** job.failures, LONGEST_DELAY_MS) : 0,
        removeOnComplete: true,
        removeOnFail: true,
      },
    );
  };
}

async function connectRedis(scope: Scope, address: string): Promise<Redis> {
  const { url, tls } = splitTls(address);
  const { hostname, port } = new URL(url);
  // ioredis names no server in its handshake by itself, and hosted Redis needs that.
  const servername = isIP(hostname.replace(/^\[|\]$/g, '')) ? undefined : hostname;
  let onLoss = () => {};
  const redis = new Redis(url, {
    lazyConnect: true,
    maxRetriesPerRequest: null,
    // Longer than a worker's blocking read, so only a connection that has gone silent reaches it.
    socketTimeout: SILENCE_MS,
    // BullMQ's copies of the connection inherit this, so it hears of their loss too.
    retryStrategy: () => onLoss(),
    ...(tls && { tls: { ...tls, servername } }),
  });
  scope.own({ close: () => redis.disconnect() });
  const place = `${hostname}:${port || 6379}`;
  let cause: unknown;
  redis.on('error', (error) => {
    cause ??= error;
  });
  await redis.connect().catch((error) => {
    const remedy = tlsRemedy(cause) ?? 'Check the URL and that it is up.';
    throw new Error(`Cannot connect to Redis at ${place}: ${messageOf(cause ?? error)}. ${remedy}`);
  });
  onLoss = () => scope.fail(new Error(`The connection to Redis at ${place} was lost.`));
  // INFO, since hosted Redis often forbids CONFIG.
  const policy = /^maxmemory_policy:(\S+)/m.exec(await redis.info('memory'))?.[1] ?? 'noeviction';
  if (policy !== 'noeviction') {
    throw new UsageError(
      `Redis at ${place} has maxmemory-policy ${policy}, so it may drop jobs and their locks.`,
      'Set maxmemory-policy to noeviction.',
    );
  }
  return redis;
}
