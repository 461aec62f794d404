import { createHash } from 'node:crypto';
import { fault } from '../../engines/engine.ts';
import { asText, type Builder, checkCount, converted, derived, mismatch, strict } from '../term.ts';
import { tooLong } from '../values/refusals.ts';
import { lengthOf, lower, slice, translate, trimEnd, trimStart, upper } from '../values/text.ts';
import { BYTES, INTEGER, TEXT } from '../values/types.ts';
import { type Parameter, signature, text, textWithPadding, whole } from './signature.ts';

const MAX_MADE_LENGTH = 100_000_000;

function repeat(value: string, times: number): string {
  if (value.length * times > MAX_MADE_LENGTH) throw tooLong('text');
  return value.repeat(Math.max(times, 0));
}

function replace(value: string, from: string, to: string): string {
  if (from === '') return value;
  let added = 0;
  return value.replaceAll(from, () => {
    added += to.length - from.length;
    if (added > MAX_MADE_LENGTH) throw tooLong('text');
    return to;
  });
}

function substring(value: string, from: string, count?: string): string {
  const start = Number(from) - 1;
  if (Number(count) < 0) throw fault('22011', 'The length of a substring is negative.');
  return slice(value, Math.max(start, 0), count === undefined ? undefined : Math.max(start + Number(count), 0));
}

function pad(join: (value: string, filling: string) => string): Builder {
  const compute = (value: string, size: string, filler = ' ') => {
    const missing = Number(size) - lengthOf(value);
    if (missing <= 0 || filler === '') return slice(value, 0, Math.max(Number(size), 0));
    return join(value, slice(repeat(filler, Math.ceil(missing / lengthOf(filler))), 0, missing));
  };
  return signature([text, whole, text], TEXT, compute, 1);
}

function position(value: string, part: string): string {
  const index = value.indexOf(part);
  return String(index < 0 ? 0 : lengthOf(value.slice(0, index)) + 1);
}

function splitPart(value: string, separator: string, place: string): string {
  if (place === '0') throw fault('22023', 'SPLIT_PART counts from 1, or back from -1.');
  return (separator ? value.split(separator) : [value]).at(Number(place) - Number(place[0] !== '-')) ?? '';
}

function character(code: string): string {
  const point = Number(code);
  if (point < 1 || point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff))
    throw fault('22023', 'No character has that code.');
  return String.fromCodePoint(point);
}

/** Takes a binary value, or else what `otherwise` takes. */
function orOnBytes(onBytes: Builder, otherwise: Builder): Builder {
  return (args, name) => (args[0]?.type.kind === 'binary' ? onBytes : otherwise)(args, name);
}

const asItIs: Parameter = (term) => term;

function digest(algorithm: string, type = TEXT): Builder {
  const hash = (data: string | Buffer) =>
    (type === TEXT ? '' : '\\x') + createHash(algorithm).update(data).digest('hex');
  return orOnBytes(
    signature([asItIs], type, (value) => hash(Buffer.from(value.slice(2), 'hex'))),
    signature([text], type, hash),
  );
}

const byteCount = signature([asItIs], INTEGER, (value) => String(value.length / 2 - 1));
const length = orOnBytes(
  byteCount,
  signature([text], INTEGER, (value) => String(lengthOf(value))),
);
const substr = signature([text, whole, whole], TEXT, substring, 1);
const toUpper = signature([text], TEXT, upper);
const toLower = signature([text], TEXT, lower);
const ltrim = signature([text, text], TEXT, trimStart, 1);
const rtrim = signature([text, text], TEXT, trimEnd, 1);
const strpos = signature([text, text], INTEGER, position);

const concatenate: Builder = (args, name) => {
  if (args.every((arg) => arg.isUntyped || arg.type.kind === 'binary') && args.some((arg) => !arg.isUntyped))
    return strict(
      BYTES,
      args.map((arg) => converted(arg, BYTES)),
      (a, b) => a + b.slice(2),
    );
  // For arrays and JSON, the operator means something else.
  const odd = args.find(({ type }) => type.kind === 'json' || type.kind === 'other');
  if (odd) throw mismatch(odd, name, 'text');
  return strict(TEXT, args.map(asText), (a, b) => a + b);
};

/** These leave out NULLs, and take each value as it is written. */
function joined(hasSeparator: boolean): Builder {
  return (args, name) => {
    checkCount(args, name, hasSeparator ? 2 : 1, Infinity);
    const runs = args.slice(Number(hasSeparator)).map((arg) => (arg.type.kind === 'float' ? asText(arg) : arg).run);
    const separator = hasSeparator ? text(args[0]!, name).run : () => '';
    return derived(TEXT, args, (row) => {
      const [between, values] = [separator(row), runs.map((run) => run(row))];
      return between === null ? null : values.filter((value) => value !== null).join(between);
    });
  };
}

export const STRING_FUNCTIONS: Record<string, Builder> = {
  '||': concatenate,
  concat: joined(false),
  concat_ws: joined(true),
  upper: toUpper,
  ucase: toUpper,
  lower: toLower,
  lcase: toLower,
  initcap: signature([text], TEXT, (value) => lower(value).replace(/(?<![a-z\d])[a-z]/g, upper)),
  length,
  char_length: length,
  character_length: length,
  octet_length: orOnBytes(
    byteCount,
    signature([textWithPadding], INTEGER, (value) => String(Buffer.byteLength(value))),
  ),
  substr,
  substring: substr,
  left: signature([text, whole], TEXT, (value, count) => slice(value, 0, Number(count))),
  right: signature([text, whole], TEXT, (value, count) => (count === '0' ? '' : slice(value, -Number(count)))),
  ltrim,
  rtrim,
  btrim: signature([text, text], TEXT, (value, unwanted) => trimEnd(trimStart(value, unwanted), unwanted), 1),
  lpad: pad((value, filling) => filling + value),
  rpad: pad((value, filling) => value + filling),
  replace: signature([text, text, text], TEXT, replace),
  translate: signature([text, text, text], TEXT, translate),
  repeat: signature([text, whole], TEXT, (value, times) => repeat(value, Number(times))),
  reverse: signature([text], TEXT, (value) => [...value].reverse().join('')),
  strpos,
  posstr: strpos,
  locate: signature([text, text], INTEGER, (part, value) => position(value, part)),
  split_part: signature([text, text, whole], TEXT, splitPart),
  ascii: signature([text], INTEGER, (value) => String(value.codePointAt(0) ?? 0)),
  chr: signature([whole], TEXT, character),
  md5: digest('md5'),
  sha256: digest('sha256', BYTES),
  '%substring': substr,
  '%ltrim': ltrim,
  '%rtrim': rtrim,
};
