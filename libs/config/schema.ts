import { z } from 'zod';
import { adminSettings } from './admin.ts';
import { alertSettings } from './alerts.ts';
import { count, flag, name, queueName, size } from './fields.ts';
import { jobSettings } from './jobs.ts';
import { publication } from './publication-settings.ts';
import { scheduleSettings } from './schedules.ts';
import { subscriptionSchema } from './subscription-settings.ts';

export { subscriptionSchema };

const flowSettings = {
  agents: count(1, 128)
    .default(4)
    .describe('The most apply threads, each with a connection, and the number of parallel load streams'),
  pack: count(1, 100_000)
    .default(1)
    .describe(
      'The most transactions in a message. It adds no delay while capture is up to date. Without a broker, they are always packed',
    ),
  maxMessageKb: count(1, 15 * 1024)
    .default(4096)
    .describe("Larger transactions are cut into segments. The highest value is below RabbitMQ 4's limit"),
  subscriptions: z
    .array(subscriptionSchema)
    .describe('The rules. Each table takes the first that matches it, and besides each that has a `name`'),
};

const queueMap = z.strictObject({
  source: name.describe('A name under `databases`'),
  target: name.describe('A name under `databases`'),
  queue: queueName
    .optional()
    .describe(
      'Its quorum queue, if not `qrelay.NAME`. One that exists is used as it is; give it `x-overflow: reject-publish` if you limit its length',
    ),
  forward: flag.default(true).describe('Also sends what other queue maps have written to the source'),
  ...flowSettings,
});

const bidirectional = z.strictObject({
  nodes: z
    .array(name)
    .length(2, 'name two databases, the one that holds the rows first')
    .describe('Two names under `databases`. The second is loaded from the first'),
  winner: name.describe('The node whose change stands in a conflict'),
  ...flowSettings,
});

const peers = z.strictObject({
  nodes: z
    .record(name, count(1, 1000))
    .describe('Names under `databases`, each with its own number. The higher number breaks a tie'),
  ...flowSettings,
});

const database = z.preprocess(
  (value) => (typeof value === 'string' ? { url: value } : value),
  z.strictObject({
    url: z.string().describe('A `postgres://`, `mysql://`, `mariadb://`, `oracle://` or `db2://` URL'),
    publication: z
      .string()
      .min(1)
      .optional()
      .describe("A PostgreSQL publication that a DBA made, to use in place of qrelay's own"),
  }),
);

export const configSchema = z.strictObject({
  broker: z
    .string()
    .optional()
    .describe(
      "An `amqp://` or `amqps://` URL. Without it, capture and apply share one process, and the source's log is the queue",
    ),
  redis: z.string().optional().describe('A `redis://` or `rediss://` URL, through which several processes share jobs'),
  controlSchema: z
    .string()
    .regex(/^[a-z_][a-z0-9_]{0,62}$/, 'use lower-case letters, digits and "_"')
    .default('asn')
    .describe('Where the control tables are. Two files that share a source need different ones'),
  heartbeatSeconds: count(1, 3600).default(10).describe('How often an idle queue gets a message'),
  monitorSeconds: count(1, 3600).default(10).describe('How often monitor rows are written'),
  keepDays: count(1, 3650)
    .default(7)
    .describe('How long monitor, trace and signal rows, ended jobs, settled exceptions and tombstones are kept'),
  retainedLogWarningMb: count(1, 10_000_000)
    .default(1024)
    .describe('More retained log than this is logged as a warning and makes `status` unhealthy'),
  maxRetainedLog: size.optional().describe("Such as `20GB`. A queue that holds more of the source's log is detached"),
  maskKey: z.string().optional().describe('The secret of `hash` masks, of at least 16 characters'),
  exits: z
    .record(name, z.string().min(1))
    .default({})
    .describe("Names for JavaScript modules, each with its path from this file's folder"),
  databases: z.record(name, database).describe('Names for databases. A URL alone will do for each'),
  queueMaps: z.record(name, queueMap).default({}).describe('Each carries some tables of one source to one target'),
  bidirectional: z
    .record(name, bidirectional)
    .default({})
    .describe('Each keeps tables equal on two databases that both take writes'),
  peers: z
    .record(name, peers)
    .default({})
    .describe('Each keeps tables equal on several databases, where the latest version of a row wins'),
  publications: z
    .record(name, publication)
    .default({})
    .describe("Each sends a source's changes as messages for any consumer"),
  ...jobSettings,
  ...scheduleSettings,
  ...alertSettings,
  ...adminSettings,
});

export type ConfigFile = z.output<typeof configSchema>;
export type SubscriptionRule = z.output<typeof subscriptionSchema>;
export type PublicationFile = z.output<typeof publication>;
