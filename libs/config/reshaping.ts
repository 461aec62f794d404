import { z } from 'zod';
import { count, flag, word } from './fields.ts';

const column = z.coerce.string().min(1).max(255);
const columns = z.array(column).min(1).max(2000);
const expression = z.preprocess(
  (value) => (typeof value === 'number' || typeof value === 'boolean' ? String(value) : value),
  z.string().min(1).max(65_536),
);
const sqlType = z.string().min(1).max(100);
/** YAML would round a long number, so one that is not a safe integer or a short decimal must be quoted. */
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
      z.strictObject({ keepFirst: count(0, 1000) }),
      z.strictObject({ keepLast: count(0, 1000) }),
      z.strictObject({ expression }),
    ],
    'use hash, null, redact, {keepFirst: N}, {keepLast: N} or {expression: ...}',
  ),
);

/** What capture lets through, for a subscription or a publication. */
export const selectionSettings = {
  where: expression.optional(),
  changeWhere: expression.optional(),
  operations: z
    .array(word(['insert', 'update', 'delete', 'truncate']))
    .min(1)
    .optional(),
  columns: columns.optional(),
  excludeColumns: columns.optional(),
  mask: z.record(column, mask).optional(),
  skipUnchanged: flag.optional(),
  ignoreMarked: z.array(z.coerce.string().min(1).max(200)).min(1).optional(),
};

const computed = z.preprocess(
  (value) => (typeof value === 'object' ? value : { expression: value }),
  z.strictObject({ expression, type: sqlType.optional() }),
);

/** What apply makes of a row. */
export const mappingSettings = {
  rename: z.record(column, z.union([z.null(), column])).optional(),
  cast: z.record(column, sqlType).optional(),
  defaults: z.record(column, literal).optional(),
  derive: z.record(column, computed).optional(),
  translate: z.record(column, z.record(z.string(), literal)).optional(),
  byType: z.record(z.string(), computed).optional(),
  key: columns.optional(),
  type: word(['table', 'adaptive', 'audit', 'ccd', 'procedure', 'summary', 'consolidate']).optional(),
  audit: z.strictObject({ images: word(['both', 'after']).default('both') }).optional(),
  ccd: z
    .strictObject({
      condensed: flag.default(true),
      complete: flag.default(true),
      beforePrefix: z.string().min(1).max(10).optional(),
    })
    .optional(),
  summary: z
    .strictObject({
      groupBy: z.record(column, computed),
      sum: z.record(column, computed).default({}),
      count: column.default('row_count'),
    })
    .optional(),
  consolidate: word(['one-to-one', 'one-to-many']).optional(),
  origin: z
    .union(
      [z.strictObject({ column, value: literal.pipe(z.string()) }), z.strictObject({ column, from: whole, to: whole })],
      'write {column: NAME, value: TEXT}, or {column: NAME, from: LOWEST, to: HIGHEST}',
    )
    .optional(),
  exits: z.array(z.string().min(1)).min(1).optional(),
  sql: z
    .strictObject({
      insert: statement.optional(),
      update: statement.optional(),
      delete: statement.optional(),
      transaction: statement.optional(),
    })
    .optional(),
};

/** How a conflict is settled, beyond `conflictAction`. */
export const resolutionSettings = {
  resolve: z
    .union(
      [
        word(['source', 'target']),
        z.strictObject({ largest: column }),
        z.strictObject({ smallest: column }),
        z.strictObject({ exit: z.string().min(1) }),
      ],
      'use source, target, {largest: COLUMN}, {smallest: COLUMN} or {exit: NAME}',
    )
    .optional(),
  delta: columns.optional(),
};
