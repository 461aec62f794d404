import { z } from 'zod';
import { count, flag, word } from './fields.ts';

/** Text that may look like a number or a truth value. */
const text = (maxLength: number) =>
  z.preprocess(
    (value) => (typeof value === 'number' || typeof value === 'boolean' ? String(value) : value),
    z.string().min(1).max(maxLength),
  );
const column = text(255);
const columns = z.array(column).min(1).max(2000);
const perColumn = <Value extends z.ZodType>(value: Value) => z.record(z.string().min(1).max(255), value);
const expression = text(65_536);
const sqlType = z.string().min(1).max(100);
/** A long number that comes as JSON may have been rounded, so it must be quoted. */
const literal = z.preprocess(
  (value) =>
    typeof value === 'boolean' || (typeof value === 'number' && /^-?[\d.]{1,15}$/.test(String(value)))
      ? String(value)
      : value,
  z.string('put quotes around this value').nullable(),
);
const whole = literal.pipe(z.string().regex(/^-?\d{1,40}$/));
const statement = z.string().min(1).max(65_536);

const mask = z.preprocess(
  (value) => (value === null ? 'null' : value),
  z.union(
    [
      word(['hash', 'null', 'redact']),
      z.strictObject({
        keepFirst: count(0, 1000).describe('Keeps this many characters at the start, and makes the others `*`'),
      }),
      z.strictObject({
        keepLast: count(0, 1000).describe('Keeps this many characters at the end, and makes the others `*`'),
      }),
      z.strictObject({ expression: expression.describe('Gives its result. It may depend on nothing but the row') }),
    ],
    'use hash, null, redact, {keepFirst: N}, {keepLast: N} or {expression: ...}',
  ),
);

/** What capture lets through, for a subscription or a publication. */
export const selectionSettings = {
  where: expression
    .optional()
    .describe('Sends the rows for which this is true. An update into or out of it becomes an insert or a delete'),
  changeWhere: expression.optional().describe('Sends the changes for which this is true. Loads do not heed it'),
  operations: z
    .array(word(['insert', 'update', 'delete', 'truncate']))
    .min(1)
    .optional()
    .describe('Sends only these. Loads do not heed it'),
  columns: columns.optional().describe('Sends only these columns'),
  excludeColumns: columns.optional().describe('Sends all columns but these'),
  mask: perColumn(mask).optional().describe('For each column, what is sent in place of its value'),
  skipUnchanged: flag.optional().describe('Leaves out updates that change no selected column'),
  ignoreMarked: z
    .array(text(200))
    .min(1)
    .optional()
    .describe('Leaves out the changes that follow one of these marks in their transaction'),
};

const computed = z.preprocess(
  (value) => (typeof value === 'object' ? value : { expression: value }),
  z.strictObject({
    expression: expression.describe('Gives the value'),
    type: sqlType.optional().describe('The SQL type to convert it to'),
  }),
);

/** What apply makes of a row. */
export const mappingSettings = {
  rename: perColumn(z.union([z.null(), column]))
    .optional()
    .describe('For each column, its name at the target. `null` drops it'),
  cast: perColumn(sqlType).optional().describe('For each column, the SQL type to convert it to'),
  defaults: perColumn(literal)
    .optional()
    .describe('For each column, what replaces NULL. A new name adds a constant column'),
  derive: perColumn(computed).optional().describe('Columns to add or replace. An expression alone will do for each'),
  translate: perColumn(z.record(z.string(), literal))
    .optional()
    .describe('For each column, values and what replaces them'),
  byType: z
    .record(z.string(), computed)
    .optional()
    .describe('For each type, an expression of `VALUE` for all its columns that have no `translate` or `cast`'),
  key: columns.optional().describe("The columns by which the target's row is found, if not the source's key"),
  type: word(['table', 'adaptive', 'audit', 'ccd', 'procedure', 'summary', 'consolidate'])
    .optional()
    .describe('What a change does at the target, if it is not a plain table'),
  audit: z
    .strictObject({
      images: word(['both', 'after'])
        .default('both')
        .describe('Whether an update adds its old row as well as its new one'),
    })
    .optional()
    .describe('For `type: audit`'),
  ccd: z
    .strictObject({
      condensed: flag.default(true).describe('One row for each key, and not one for each change'),
      complete: flag.default(true).describe("It starts with the source's rows, and not empty"),
      beforePrefix: z
        .string()
        .min(1)
        .max(10)
        .optional()
        .describe("Adds each column's old value, under its name with this in front"),
    })
    .optional()
    .describe('For `type: ccd`'),
  summary: z
    .strictObject({
      groupBy: perColumn(computed).describe('The columns that tell groups apart. An expression alone will do for each'),
      sum: perColumn(computed)
        .default({})
        .describe('The columns that hold totals. An expression alone will do for each'),
      count: column.default('row_count').describe("The column that counts a group's rows"),
    })
    .optional()
    .describe('For `type: summary`'),
  consolidate: word(['one-to-one', 'one-to-many'])
    .optional()
    .describe('For `type: consolidate`: whether a source row fills one target row, or updates all that have its key'),
  origin: z
    .union(
      [
        z.strictObject({
          column: column.describe(
            'With `value`, a column to add to every row and to the key; with `from` and `to`, a whole number in the key',
          ),
          value: literal.pipe(z.string()).describe("That column's value"),
        }),
        z.strictObject({ column, from: whole.describe('The lowest value'), to: whole.describe('The highest value') }),
      ],
      'write {column: NAME, value: TEXT}, or {column: NAME, from: LOWEST, to: HIGHEST}',
    )
    .optional()
    .describe("Which rows of a shared table are this subscription's"),
  exits: z
    .array(z.string().min(1))
    .min(1)
    .optional()
    .describe('Names under the top-level `exits`, in the order in which they are called'),
  sql: z
    .strictObject({
      insert: statement.optional().describe('After each insert'),
      update: statement.optional().describe('After each update'),
      delete: statement.optional().describe('After each delete'),
      transaction: statement.optional().describe('At the end of each source transaction that brought a change'),
    })
    .optional()
    .describe("Statements to run at the target, in the change's transaction. The console does not take them"),
};

/** How a conflict is settled, beyond `conflictAction`. */
export const resolutionSettings = {
  resolve: z
    .union(
      [
        word(['source', 'target']),
        z.strictObject({ largest: column.describe('The row with the larger value in this column') }),
        z.strictObject({ smallest: column.describe('The row with the smaller value in this column') }),
        z.strictObject({ exit: z.string().min(1).describe('The exit whose `conflict` decides') }),
      ],
      'use source, target, {largest: COLUMN}, {smallest: COLUMN} or {exit: NAME}',
    )
    .optional()
    .describe('Who wins a conflict, in place of `conflictAction`'),
  delta: columns.optional().describe('Columns of numbers in which concurrent changes add up'),
};
