import { isUtf8 } from 'node:buffer';
import { floatText } from '../common/floats.ts';
import type { Value } from '../common/text-batch.ts';
import { fault } from '../engine.ts';
import type { Db2Column } from './catalog.ts';
import type { Cell } from './driver.ts';
import { isLob, LONGEST_VARCHAR } from './types.ts';

/** Text as UTF-8 bytes, which the driver does not cut at a NUL, and which no collation compares. */
export function asBytes(column: Db2Column, expression: string): string {
  const { family, bytes, kind } = column;
  if (kind === 'binary') return expression;
  if (kind === 'xml') return `XMLSERIALIZE(${expression} AS BLOB(${bytes}))`;
  if (!isLob(column) && bytes <= LONGEST_VARCHAR) {
    const text = family.endsWith('GRAPHIC') ? `CAST(${expression} AS VARCHAR(${bytes} OCTETS))` : expression;
    return `CAST(${text} AS VARCHAR(${bytes} OCTETS) FOR BIT DATA)`;
  }
  return `CAST(${family === 'CLOB' ? expression : `CAST(${expression} AS CLOB(${bytes} OCTETS))`} AS BLOB(${bytes}))`;
}

/** A form that passes through the driver unharmed. `textOf` reads it. */
export function selectable(column: Db2Column, expression: string): string {
  switch (column.kind) {
    case 'decimal':
    case 'timestamp':
      return `CAST(${expression} AS VARCHAR(64))`;
    case 'boolean':
      return `CASE ${expression} WHEN TRUE THEN 't' WHEN FALSE THEN 'f' END`;
    case 'text':
    case 'xml':
      return asBytes(column, expression);
    default:
      return expression;
  }
}

export function textOf(column: Db2Column, cell: Cell | undefined): Value {
  if (cell === null || cell === undefined) return null;
  switch (column.kind) {
    case 'decimal':
      return decimalText(cell as string);
    case 'float':
      return floatText(cell as number, column.size);
    case 'timestamp': {
      const [, date, hours, minutes, seconds, fraction] = /^(.{10}).(\d\d).(\d\d).(\d\d)\.?(\d*?)0*$/.exec(
        cell as string,
      )!;
      return `${date} ${hours}:${minutes}:${seconds}${fraction && `.${fraction}`}`;
    }
    case 'binary':
      return `\\x${(cell as Buffer).toString('hex')}`;
    case 'text':
    case 'xml':
      // Db2 stores whatever bytes a client gives it.
      if (!isUtf8(cell as Buffer)) throw fault('22021', `The column ${column.name} holds text that is not UTF-8.`);
      return cell.toString();
    default:
      return String(cell);
  }
}

/** Db2 writes .5 for a half, a comma in some territories, and an exponent for some values of DECFLOAT. */
export function decimalText(text: string): string {
  const parts = /^(-?)(\d*)[.,]?(\d*)(?:E([+-]?\d+))? *$/.exec(text);
  if (!parts) return /nan/i.test(text) ? 'NaN' : `${text.startsWith('-') ? '-' : ''}Infinity`;
  const [, sign, whole = '', fraction = '', exponent = '0'] = parts;
  const point = whole.length + Number(exponent);
  const digits = `${'0'.repeat(Math.max(-point, 0))}${whole}${fraction}`.padEnd(point, '0');
  const before = digits.slice(0, Math.max(point, 0)).replace(/^0+/, '') || '0';
  const after = digits.slice(Math.max(point, 0));
  return `${/[1-9]/.test(digits) ? sign : ''}${before}${after && `.${after}`}`;
}
