import { z } from 'zod';
import { ACTION_CODES, type ConflictAction, nameOfCode } from '../model/subscription.ts';
import { flag, tablePattern, word } from './fields.ts';
import { mappingSettings, resolutionSettings, selectionSettings } from './reshaping.ts';

/** Which tables a rule is for. */
export const tableSettings = {
  table: z.string().min(1).max(1000).describe("A table's name, or a pattern"),
  name: z
    .string()
    .regex(/^[\w*-]{1,100}$/, 'use up to 100 letters, digits, "_", "-" and "*"')
    .optional()
    .describe(
      "Makes this a further rule for its table, under this name. With a pattern, `*` in it stands for the table's name",
    ),
  match: word(['glob', 'like', 'regex']).optional().describe('How `table` and `except` are read, if not as a glob'),
  except: z.array(z.string().min(1).max(1000)).min(1).optional().describe('Patterns of tables to leave out'),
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
  target: tablePattern
    .optional()
    .describe(
      "The target's table, if its name is another. `*` stands for the source's schema or name, as in `ods.*`. Created if missing",
    ),
  conflictRule: word(['K', 'C', 'A'])
    .default('K')
    .describe('What must match at the target: the key (K), the changed columns too (C), or all columns (A)'),
  conflictAction: action(['ignore', 'force', 'disable', 'stop-queue', 'stop'])
    .default('ignore')
    .describe("What a conflict leads to. IBM's letters will do"),
  errorAction: action(['disable', 'stop-queue', 'stop'])
    .default('stop-queue')
    .describe("What happens when the target refuses a change. IBM's letters will do"),
  okSqlStates: z
    .array(sqlState)
    .max(20)
    .default([])
    .describe('Up to 20 SQLSTATEs that are recorded without triggering `errorAction`'),
  load: word(['auto', 'none', 'external'])
    .default('auto')
    .describe('Who copies the present rows: qrelay, nobody, or you'),
  independent: flag
    .default(false)
    .describe(
      'Your word that changes to different rows cannot affect each other, despite triggers, exits or loose keys. They may then be written in parallel',
    ),
  refreshOnly: flag.default(false).describe('The table is never streamed, and is loaded only when refreshed'),
  dropColumns: flag.default(false).describe('The target drops a column that the source drops'),
  dropTables: flag.default(false).describe('The target drops the table when the source does'),
  ...selectionSettings,
  ...mappingSettings,
  ...resolutionSettings,
});
