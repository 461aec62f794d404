import bytes from 'bytes';
import { z } from 'zod';
import { parseTablePattern } from './table-pattern.ts';

/** Text that stands for a number or a truth value, as it does when it comes from the environment. */
export const count = (min: number, max: number) =>
  z.preprocess(
    (value) => (typeof value === 'string' && /^\+?\d+(\.0*)?$/.test(value) ? Number(value) : value),
    z.int().min(min).max(max),
  );
export const flag = z.preprocess(
  (value) => (typeof value === 'string' ? (z.stringbool().safeParse(value).data ?? value) : value),
  z.boolean(),
);

export const word = <const Words extends readonly [string, ...string[]]>(
  words: Words,
  alias = (text: string) => text,
) =>
  z.preprocess((value) => {
    if (typeof value !== 'string') return value;
    return words.find((candidate) => candidate.toLowerCase() === alias(value).toLowerCase()) ?? value;
  }, z.enum(words));

export const name = z.string().regex(/^\w[\w-]{0,99}$/, 'use up to 100 letters, digits, "_" and "-"');
export const queueName = z
  .string()
  .regex(/^(?!amq\.)[\w.:-]{1,200}$/, 'use up to 200 letters, digits and "_.:-", not starting with "amq."');

export const tablePattern = z
  .string()
  .refine((text) => parseTablePattern(text), 'write schema.table, with double quotes around a part that holds a dot');

const SIZE_FAULT = 'write a size of at least 1 MB, such as 500MB or 20GB';

export const size = z.preprocess(
  (value) =>
    typeof value === 'string' && /^[\d.]+ *([kmgt]i?b)?$/i.test(value)
      ? bytes(value.replace(/i/i, ''))
      : typeof value === 'string'
        ? 0
        : value,
  z.number(SIZE_FAULT).min(2 ** 20, SIZE_FAULT),
);
