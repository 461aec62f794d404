import { parse as parseArray } from 'postgres-array';
import { daysOf } from '../expressions/values/calendar.ts';
import type { ColumnType } from '../model/table.ts';
import { isOnCalendar } from '../model/time.ts';
import { jsonWriterOf } from './json-values.ts';
import { asIs, type ValueWriter } from './text.ts';

const MICROS_PER_DAY = 86_400_000_000n;
const DATE = /^(\d+)-(\d\d)-(\d\d)/;
const TIME = /(\d+):(\d\d):(\d\d)(?:\.(\d+))?/;

function daysIn(text: string): bigint | undefined {
  const [, written, month = 0, day = 0] = DATE.exec(text)?.map(Number) ?? [];
  if (written === undefined) return undefined;
  const year = text.endsWith('BC') ? 1 - written : written;
  return isOnCalendar(year, month, day) ? BigInt(daysOf(year, month, day)) : undefined;
}

function microsOf(text: string): bigint {
  const [, hours, minutes, seconds, fraction = ''] = TIME.exec(text)!;
  return (
    ((BigInt(hours!) * 60n + BigInt(minutes!)) * 60n + BigInt(seconds!)) * 1_000_000n + BigInt(fraction.padEnd(6, '0'))
  );
}

/** A value that has no such form, as infinity has none, stays a string. */
const converting =
  (convert: (text: string) => string | bigint | undefined): ValueWriter =>
  (out, bytes, start, end) => {
    const text = bytes.toString('utf8', start, end);
    out.text(String(convert(text) ?? JSON.stringify(text)));
  };

function arrayWriter(type: string): ValueWriter {
  const isNumber = /^(smallint|integer|bigint|real|double precision)\[/.test(type);
  const element = (text: string) => {
    if (type.startsWith('boolean[')) return String(text === 't');
    return isNumber && /\d$/.test(text) ? text : JSON.stringify(text);
  };
  const json = (value: unknown): string =>
    Array.isArray(value) ? `[${value.map(json).join(',')}]` : ((value as string | null) ?? 'null');
  // JSON cannot hold bounds other than the usual, and boxes are not separated by commas.
  return converting((text) => (text.startsWith('{') && type !== 'box[]' ? json(parseArray(text, element)) : undefined));
}

/** Debezium's default representations, except that decimals are strings, as with `decimal.handling.mode=string`. */
export function debeziumWriterOf(column: ColumnType): ValueWriter {
  const unit = (column.scale ?? 6) <= 3 ? 1000n : 1n;
  // A count of microseconds would lose the finer digits.
  if (column.kind.startsWith('time') && (column.scale ?? 6) > 6) return jsonWriterOf(column);
  switch (column.kind) {
    case 'integer':
      return asIs;
    case 'binary':
      return converting((text) => `"${Buffer.from(text.slice(2), 'hex').toString('base64')}"`);
    case 'date':
      return converting(daysIn);
    case 'time':
      return converting((text) => ((text.startsWith('-') ? -1n : 1n) * microsOf(text)) / unit);
    case 'timestamp':
      return converting((text) => {
        const days = daysIn(text);
        return days === undefined ? undefined : (days * MICROS_PER_DAY + microsOf(text)) / unit;
      });
    case 'timestamptz':
      return converting((text) => (text.endsWith('+00') ? `"${text.slice(0, -3).replace(' ', 'T')}Z"` : undefined));
    default:
      return column.type.endsWith('[]') ? arrayWriter(column.type) : jsonWriterOf(column);
  }
}
