import { z } from 'zod';
import { count, flag, name, queueName, word } from './fields.ts';
import { selectionSettings } from './reshaping.ts';
import { tableSettings } from './subscription-settings.ts';

const delimiter = z
  .string()
  .regex(/^(?![A-Za-z0-9+-])\p{ASCII}$/u, 'use one ASCII character that is not a letter, digit, "+" or "-"');

export const publication = z.strictObject({
  source: name.describe('A name under `databases`'),
  format: word(['xml', 'csv', 'json', 'debezium']).default('xml').describe('The form of the messages'),
  queue: queueName.optional().describe('Sends to this quorum queue. With no destination given, it is `qrelay.NAME`'),
  stream: queueName.optional().describe('Sends to this RabbitMQ stream'),
  exchange: queueName.optional().describe('Sends to this topic exchange'),
  kafka: z.string().optional().describe('Sends to the Kafka cluster at this `kafka://` or `kafkas://` URL'),
  topic: z
    .string()
    .regex(/^([\w.-]|\{schema\}|\{table\})+$/, 'use letters, digits, "_.-", {schema} and {table}')
    .optional()
    .describe("Kafka's topic, if not `NAME.{schema}.{table}`"),
  files: z
    .preprocess(
      (value) => (typeof value === 'string' ? { directory: value } : value),
      z.strictObject({
        directory: z.string().min(1).describe('Their folder. A relative path starts where `setup` runs'),
        rollSeconds: count(1, 86_400).default(60).describe('The age at which a new file is begun'),
        rollMb: count(1, 100_000).default(64).describe('The size at which a new file is begun'),
      }),
    )
    .optional()
    .describe('Writes files. A folder alone will do'),
  stdout: flag.optional().describe("Writes to capture's standard output"),
  message: word(['transaction', 'row'])
    .optional()
    .describe('What one message holds: a transaction, unless this, `debezium`, `exchange` or `kafka` makes it a row'),
  beforeValues: flag.default(false).describe('Updates and deletes carry all old values, and not just the key'),
  changedColumnsOnly: flag
    .default(false)
    .describe(
      'Updates carry the key and what changed, and are left out if no published column did. For `xml` and `json`',
    ),
  suppressDeletes: flag.default(false).describe('Leaves deletes out'),
  heartbeats: flag
    .optional()
    .describe('For `xml` and `json`, except on Kafka. If not set, on for `xml` to a queue or stream'),
  snapshot: flag.default(false).describe("Publishes each table's rows before its changes"),
  maxMessageKb: count(1, 512 * 1024)
    .default(8192)
    .describe('No message is larger. The destination has a limit of its own'),
  delimiters: z
    .strictObject({
      column: delimiter.default(',').describe('Between values'),
      record: z
        .union([delimiter, z.literal('\r\n')], 'use one ASCII character that is not a letter or digit, or "\\r\\n"')
        .default('\n')
        .describe('After each row. It may also be `"\\r\\n"`'),
      string: delimiter.default('"').describe('Around text'),
      decimal: delimiter.default('.').describe("Before a number's fraction"),
    })
    .prefault({})
    .describe('For `csv`: different ASCII characters other than letters, digits, `+` and `-`'),
  tables: z
    .array(z.strictObject({ ...tableSettings, ...selectionSettings }))
    .describe('The rules. Each table takes the first that matches it'),
});
