import { Sql } from 'sql-template-tag';
import type { Column } from '../../model/table.ts';
import { floatText } from '../common/floats.ts';
import type { Value } from '../common/text-batch.ts';
import { type BindType, typed } from './binds.ts';
import { quote } from './quote.ts';
import { isLob } from './types.ts';
import { DATE_MASK, fromOracle, TIMESTAMP_MASK, toOracleMoment, ZONED_MASK } from './values.ts';

// How a column's values get into and out of SQL. The driver's own numbers and dates are not exact, so text is used.

/** A parameter, and the SQL around it that gives it the column's type. */
export interface Binding {
  before: string;
  after: string;
  type: BindType;
  encode(value: string): string | Buffer;
}

const same = (value: string) => value;
const converted = (name: string, encode = same, mask?: string): Binding => ({
  before: `${name}(`,
  after: mask ? `, '${mask}')` : ')',
  type: 'VARCHAR2',
  encode,
});

export function bindingOf({ kind, baseType }: Column): Binding {
  switch (kind) {
    case 'integer':
    case 'decimal':
      return converted('TO_NUMBER');
    case 'float':
      return converted(`TO_${baseType}`, (value) => value.replace('Infinity', 'INF').toUpperCase());
    case 'timestamp':
      // A DATE that is compared with a TIMESTAMP is converted, and its index goes unused.
      return baseType === 'DATE'
        ? converted('TO_DATE', (value) => toOracleMoment(value).split('.')[0]!, DATE_MASK)
        : converted('TO_TIMESTAMP', toOracleMoment, TIMESTAMP_MASK);
    case 'timestamptz':
      return converted('TO_TIMESTAMP_TZ', (value) => `${toOracleMoment(value)} +00:00`, ZONED_MASK);
    case 'other':
      return converted(baseType.includes('YEAR') ? 'TO_YMINTERVAL' : 'TO_DSINTERVAL');
    case 'binary':
      return {
        before: '',
        after: '',
        type: baseType as BindType,
        encode: (value) => Buffer.from(value.slice(2), 'hex'),
      };
    default:
      // A CHAR parameter compares as a CHAR column does, with no regard for padding.
      return { before: '', after: '', type: baseType as BindType, encode: same };
  }
}

export function bind(column: Column, value: string): Sql {
  const { before, after, type, encode } = bindingOf(column);
  return new Sql([before, after], [typed(type, encode(value))]);
}

/** A LOB takes two items, since the driver gives an empty one as NULL. */
export function selectList(columns: Column[]): string {
  const item = (column: Column) => {
    const name = quote(column.name);
    if (isLob(column)) return `${name}, DBMS_LOB.GETLENGTH(${name})`;
    if (column.kind === 'timestamptz') return `TO_CHAR(SYS_EXTRACT_UTC(${name}), '${TIMESTAMP_MASK}')`;
    if (column.kind === 'timestamp')
      return `TO_CHAR(${name}, '${column.baseType === 'DATE' ? DATE_MASK : TIMESTAMP_MASK}')`;
    return column.kind === 'other' ? `TO_CHAR(${name})` : name;
  };
  return columns.map(item).join(', ');
}

/** Reads what `selectList` selected, from the item at `first`. */
export function readSelected(columns: Column[], items: unknown[], first = 0): Value[] {
  let at = first;
  return columns.map((column) => {
    const item = items[at++];
    if (isLob(column) && items[at++] === '0') return column.kind === 'binary' ? '\\x' : '';
    if (item === null) return null;
    if (typeof item === 'number') return floatText(item, column.size);
    return typeof item === 'string' ? fromOracle(column, item) : `\\x${(item as Buffer).toString('hex')}`;
  });
}
