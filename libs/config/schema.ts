import { z } from 'zod';
import { ACTION_CODES, type ConflictAction, nameOfCode } from '../model/subscription.ts';
import { adminSettings } from './admin.ts';
import { alertSettings } from './alerts.ts';
import { count, flag, name, queueName, size, tablePattern, word } from './fields.ts';
import { jobSettings } from './jobs.ts';
import { mappingSettings, resolutionSettings, selectionSettings } from './reshaping.ts';
import { scheduleSettings } from './schedules.ts';

/** Which tables a rule is for. */
const tableSettings = {
  table: z.string().min(1).max(1000),
  name: z
    .string()
    .regex(/^[\w*-]{1,100}$/, 'use up to 100 letters, digits, "_", "-" and "*"')
    .optional(),
  match: word(['glob', 'like', 'regex']).optional(),
  except: z.array(z.string().min(1).max(1000)).min(1).optional(),
};

const action = <const Actions extends readonly [ConflictAction, ...ConflictAction[]]>(actions: Actions) =>
  word(actions, (text) => nameOfCode(ACTION_CODES, text.toUpperCase()) ?? text);

const sqlState = z.preprocess(
  (value) => (typeof value === 'number' ? String(value).padStart(5, '0') : value),
  z
    .string()
    .toUpperCase()
    .regex(/^[0-9A-Z]{5}$/, 'a SQLSTATE has five letters or digits'),
);

export const subscriptionSchema = z.strictObject({
  ...tableSettings,
  target: tablePattern.optional(),
  conflictRule: word(['K', 'C', 'A']).default('K'),
  conflictAction: action(['ignore', 'force', 'disable', 'stop-queue', 'stop']).default('ignore'),
  errorAction: action(['disable', 'stop-queue', 'stop']).default('stop-queue'),
  okSqlStates: z.array(sqlState).max(20).default([]),
  load: word(['auto', 'none', 'external']).default('auto'),
  independent: flag.default(false),
  refreshOnly: flag.default(false),
  dropColumns: flag.default(false),
  dropTables: flag.default(false),
  ...selectionSettings,
  ...mappingSettings,
  ...resolutionSettings,
});

const flowSettings = {
  agents: count(1, 128).default(4),
  pack: count(1, 100_000).default(1),
  maxMessageKb: count(1, 15 * 1024).default(4096),
  subscriptions: z.array(subscriptionSchema),
};

const queueMap = z.strictObject({
  source: name,
  target: name,
  queue: queueName.optional(),
  forward: flag.default(true),
  ...flowSettings,
});

const bidirectional = z.strictObject({
  nodes: z.array(name).length(2, 'name two databases, the one that holds the rows first'),
  winner: name,
  ...flowSettings,
});

const peers = z.strictObject({ nodes: z.record(name, count(1, 1000)), ...flowSettings });

const delimiter = z
  .string()
  .regex(/^(?![A-Za-z0-9+-])\p{ASCII}$/u, 'use one ASCII character that is not a letter, digit, "+" or "-"');

const publication = z.strictObject({
  source: name,
  format: word(['xml', 'csv', 'json', 'debezium']).default('xml'),
  queue: queueName.optional(),
  stream: queueName.optional(),
  exchange: queueName.optional(),
  kafka: z.string().optional(),
  topic: z
    .string()
    .regex(/^([\w.-]|\{schema\}|\{table\})+$/, 'use letters, digits, "_.-", {schema} and {table}')
    .optional(),
  files: z
    .preprocess(
      (value) => (typeof value === 'string' ? { directory: value } : value),
      z.strictObject({
        directory: z.string().min(1),
        rollSeconds: count(1, 86_400).default(60),
        rollMb: count(1, 100_000).default(64),
      }),
    )
    .optional(),
  stdout: flag.optional(),
  message: word(['transaction', 'row']).optional(),
  beforeValues: flag.default(false),
  changedColumnsOnly: flag.default(false),
  suppressDeletes: flag.default(false),
  heartbeats: flag.optional(),
  snapshot: flag.default(false),
  maxMessageKb: count(1, 512 * 1024).default(8192),
  delimiters: z
    .strictObject({
      column: delimiter.default(','),
      record: z
        .union([delimiter, z.literal('\r\n')], 'use one ASCII character that is not a letter or digit, or "\\r\\n"')
        .default('\n'),
      string: delimiter.default('"'),
      decimal: delimiter.default('.'),
    })
    .prefault({}),
  tables: z.array(z.strictObject({ ...tableSettings, ...selectionSettings })),
});

const database = z.preprocess(
  (value) => (typeof value === 'string' ? { url: value } : value),
  z.strictObject({ url: z.string(), publication: z.string().min(1).optional() }),
);

export const configSchema = z.strictObject({
  broker: z.string().optional(),
  redis: z.string().optional(),
  controlSchema: z
    .string()
    .regex(/^[a-z_][a-z0-9_]{0,62}$/, 'use lower-case letters, digits and "_"')
    .default('asn'),
  heartbeatSeconds: count(1, 3600).default(10),
  monitorSeconds: count(1, 3600).default(10),
  keepDays: count(1, 3650).default(7),
  retainedLogWarningMb: count(1, 10_000_000).default(1024),
  maxRetainedLog: size.optional(),
  maskKey: z.string().optional(),
  exits: z.record(name, z.string().min(1)).default({}),
  databases: z.record(name, database),
  queueMaps: z.record(name, queueMap).default({}),
  bidirectional: z.record(name, bidirectional).default({}),
  peers: z.record(name, peers).default({}),
  publications: z.record(name, publication).default({}),
  ...jobSettings,
  ...scheduleSettings,
  ...alertSettings,
  ...adminSettings,
});

export type ConfigFile = z.output<typeof configSchema>;
export type SubscriptionRule = z.output<typeof subscriptionSchema>;
export type PublicationFile = z.output<typeof publication>;
