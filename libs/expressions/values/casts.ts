import { fault } from '../../engines/engine.ts';
import type { ColumnType } from '../../model/table.ts';
import { Mistake } from '../syntax/mistake.ts';
import { big, fitDecimal, isSpecial, parseDecimal, round, scaleOf } from './decimal.ts';
import { fitFloat, floatOf, formatFloat, parseFloating, roundToEven, significant } from './float.ts';
import { parseInteger } from './integer.ts';
import { fitMoment, readMoment, withoutTrailingZeros } from './moments.ts';
import { notFinite, notValid, timeOutOfRange, tooLong } from './refusals.ts';
import { lengthOf, padded, slice, trimmed, withoutPadding } from './text.ts';
import { hasClock, MOMENTS, NUMBERS, TEXTS } from './types.ts';

type Convert = (value: string) => string;

export const unchanged: Convert = (value) => value;

const both = (first: Convert, second: Convert): Convert =>
  first === unchanged ? second : second === unchanged ? first : (value) => second(first(value));

/** Gives a value the zeros and blanks that PostgreSQL writes, so that no result depends on the engine that it came from. */
export function respeller(type: ColumnType): Convert {
  if (hasClock(type)) return withoutTrailingZeros;
  if (type.kind === 'text' && type.padded) return (value) => padded(value, type.size ?? 0);
  if (type.kind !== 'decimal') return unchanged;
  if (type.scale === undefined) return parseDecimal;
  const scale = Math.max(type.scale, 0);
  return (value) => {
    if (scaleOf(value) === scale || isSpecial(value)) return value;
    const exact = parseDecimal(value);
    return round(exact, Math.max(scale, scaleOf(big(exact).toFixed())));
  };
}

function toText(from: ColumnType): Convert {
  if (from.kind === 'boolean') return (value) => (value === 't' ? 'true' : 'false');
  if (from.kind === 'float') return (value) => formatFloat(floatOf(value, from), from);
  return from.kind === 'text' && from.padded ? withoutPadding : unchanged;
}

function fitText({ type, size, padded: isPadded }: ColumnType): Convert {
  if (size === undefined) return unchanged;
  return (value) => {
    if (value.length <= size || lengthOf(value) <= size) return isPadded ? padded(value, size) : value;
    if (lengthOf(withoutPadding(value)) > size) throw tooLong(type);
    return slice(value, 0, size);
  };
}

function fitBytes({ type, size, padded: isPadded }: ColumnType): Convert {
  if (size === undefined) return unchanged;
  return (value) => {
    if (value.length > 2 + size * 2) throw tooLong(type);
    return isPadded ? value.padEnd(2 + size * 2, '0') : value;
  };
}

function parseBoolean(input: string): string {
  const text = trimmed(input);
  if (/^(t|tr|tru|true|y|ye|yes|on|1)$/i.test(text)) return 't';
  if (/^(f|fa|fal|fals|false|n|no|of|off|0)$/i.test(text)) return 'f';
  throw notValid('truth value');
}

/** Hexadecimal after `\x`, or else the text's own bytes, with `\\` and `\ooo` as escapes. */
function parseBytes(text: string): string {
  if (text.startsWith('\\x')) {
    const runs = text.slice(2).split(/[ \t\r\n]+/);
    if (runs.some((run) => run.length % 2 === 1 || /[^\da-f]/i.test(run)))
      throw fault('22023', 'The text is not pairs of hexadecimal digits.');
    return `\\x${runs.join('').toLowerCase()}`;
  }
  const bytes = Buffer.from(text)
    .toString('latin1')
    .replace(/\\(\\|[0-3][0-7]{2})?/g, (_, code?: string) => {
      if (!code) throw notValid('binary value');
      return code === '\\' ? code : String.fromCharCode(Number.parseInt(code, 8));
    });
  return `\\x${Buffer.from(bytes, 'latin1').toString('hex')}`;
}

function parseUuid(text: string): string {
  const digits = text.replace(/^\{(.*)\}$/, '$1').toLowerCase();
  if (!/^[\da-f]{4}(-?[\da-f]{4}){7}$/.test(digits)) throw notValid('UUID');
  return digits.replaceAll('-', '').replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

function parseJson(text: string): string {
  try {
    JSON.parse(text);
    return text;
  } catch {
    throw notValid('JSON document');
  }
}

function fromText(to: ColumnType): Convert {
  switch (to.kind) {
    case 'boolean':
      return parseBoolean;
    case 'integer':
      return (value) => parseInteger(value, to);
    case 'decimal':
      return (value) => fitDecimal(parseDecimal(value), to);
    case 'float':
      return (value) => parseFloating(value, to);
    case 'binary':
      return both(parseBytes, fitBytes(to));
    case 'uuid':
      return parseUuid;
    case 'json':
      return parseJson;
    case 'date':
    case 'time':
    case 'timestamp':
    case 'timestamptz':
      return (value) => fitMoment(readMoment(value, to.kind), to);
    default:
      // Only the database that has the type can judge these.
      return unchanged;
  }
}

function betweenNumbers(from: ColumnType, to: ColumnType): Convert {
  if (to.kind === 'float') return from.kind === 'float' ? (value) => fitFloat(floatOf(value, from), to) : fromText(to);
  if (to.kind === 'integer') {
    if (from.kind === 'integer') return (from.size ?? 8) <= (to.size ?? 8) ? unchanged : fromText(to);
    return (value) => {
      if (isSpecial(value)) throw notFinite(to.type);
      return parseInteger(
        from.kind === 'float' ? String(BigInt(roundToEven(floatOf(value, from)))) : round(value, 0),
        to,
      );
    };
  }
  const fit: Convert = to.scale === undefined ? unchanged : (value) => fitDecimal(value, to);
  if (from.kind !== 'float') return fit;
  const digits = from.size === 4 ? 6 : 15;
  return (value) => fit(isSpecial(value) ? value : big(significant(floatOf(value, from), digits)).toFixed());
}

function betweenTimes(from: ColumnType, to: ColumnType): Convert {
  if (from.kind === to.kind && (from.scale ?? 12) <= (to.scale ?? 12)) return unchanged;
  return (value) => {
    const moment = readMoment(value, from.kind);
    if (to.kind === 'time' && !Number.isFinite(moment.days)) throw timeOutOfRange();
    return fitMoment(moment, to);
  };
}

/** CAST, for values that are spelt as PostgreSQL spells them. */
export function cast(from: ColumnType, to: ColumnType): Convert {
  const among = (kinds: string[]) => kinds.includes(from.kind) && kinds.includes(to.kind);
  if (to.kind === 'text') return both(from.kind === 'text' && to.padded ? unchanged : toText(from), fitText(to));
  if (TEXTS.includes(from.kind)) return to.kind === 'binary' ? fromText(to) : both(toText(from), fromText(to));
  if (among(NUMBERS)) return betweenNumbers(from, to);
  if (among(MOMENTS) || (hasClock(from) && to.kind === 'time')) return betweenTimes(from, to);
  if (from.kind === to.kind && (to.kind !== 'other' || from.type === to.type))
    return to.kind === 'binary' ? fitBytes(to) : unchanged;
  if (from.kind === 'integer' && to.kind === 'boolean') return (value) => (value === '0' ? 'f' : 't');
  if (from.kind === 'boolean' && to.kind === 'integer') return (value) => (value === 't' ? '1' : '0');
  throw new Mistake(`There is no cast from ${from.type} to ${to.type}`, 'Cast to TEXT first, if that text would fit.');
}

/** CAST, for values from any engine. */
export const converter = (from: ColumnType, to: ColumnType): Convert => both(respeller(from), cast(from, to));
