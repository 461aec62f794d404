import { createHash } from 'node:crypto';
import { EMPTY_CLOB } from './adapt.ts';
import type { StandInColumn, StandInTable, Values } from './dictionary.ts';

// SQL_REDO in the forms that Oracle's manuals and published LogMiner output show.

export interface Change {
  table: StandInTable;
  /** The table's columns at the time. */
  columns: StandInColumn[];
  wholeRows: boolean;
  before: Values | null;
  after: Values | null;
}

export interface RedoText {
  code: number;
  rowId: string;
  sql: string | null;
}

const NO_ROWID = 'AAAAAAAAAAAAAAAAAA';
const INLINE_LOB = 1000;

const isLob = ({ name }: StandInColumn) => name.endsWith('LOB');
const quoted = (text: string) => `'${text.replaceAll("'", "''")}'`;

export function rowIdOf({ table, before, after }: Change): string {
  const row = before ?? after;
  const identity = JSON.stringify([table.id, table.key.length > 0 ? table.key.map((i) => row[i]) : row]);
  return createHash('md5').update(identity).digest('base64').slice(0, 18);
}

function floatText(value: string, digits: number): string {
  const number = digits < 10 ? Math.fround(Number(value)) : Number(value);
  if (!Number.isFinite(number)) return value.replace('inity', '').replace('NaN', 'Nan');
  return number.toExponential(digits - 1).replace(/e(.)(\d+)/, (_, sign, power) => `E${sign}${power.padStart(3, '0')}`);
}

function literal({ name, dataType }: StandInColumn, value: string | null): string {
  if (value === null) return 'NULL';
  if (name === 'NUMBER' || name === 'FLOAT') return quoted(value.replace(/^(-?)0\./, '$1.'));
  if (name.startsWith('BINARY_')) return quoted(floatText(value, name === 'BINARY_FLOAT' ? 9 : 17));
  if (name === 'RAW' || name === 'BLOB') return value === '' ? 'EMPTY_BLOB()' : `HEXTORAW('${value}')`;
  if (name === 'DATE') return `TO_DATE(' ${value.slice(0, 19)}', 'SYYYY-MM-DD HH24:MI:SS')`;
  if (name === 'TIMESTAMP')
    return `TO_TIMESTAMP${dataType.endsWith('ZONE') ? '_TZ' : ''}(' ${value.replace(/\.0{9}/, '.')}')`;
  if (name.startsWith('INTERVAL')) return `TO_${name.endsWith('YEAR') ? 'YM' : 'DS'}INTERVAL('${value}')`;
  if (value === EMPTY_CLOB) return 'EMPTY_CLOB()';
  const escaped = (unit: string) => (unit === '\\' ? '\\\\' : `\\${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
  return name.startsWith('N') ? `UNISTR(${quoted(value.replace(/[^ -[\]-~]/g, escaped))})` : quoted(value);
}

/** As Oracle stores the commonest types. */
function stored({ name }: StandInColumn, value: string | null): string {
  if (value === null) return 'NULL';
  if (name !== 'NUMBER')
    return name.includes('CHAR') ? `HEXTORAW('${Buffer.from(value).toString('hex')}')` : 'Unsupported Type';
  const [whole, fraction = ''] = value.replace('-', '').split('.');
  const pairs = `${whole.length % 2 ? '0' : ''}${whole}${fraction}0`.match(/../g).map(Number);
  let exponent = 0xc0 + Math.ceil(whole.length / 2);
  for (; pairs[0] === 0; exponent--) pairs.shift();
  while (pairs.at(-1) === 0) pairs.pop();
  const bytes = value.startsWith('-')
    ? [0xff - exponent, ...pairs.map((pair) => 101 - pair), 102]
    : [exponent, ...pairs.map((pair) => pair + 1)];
  return `HEXTORAW('${Buffer.from(pairs.length > 0 ? bytes : [0x80]).toString('hex')}')`;
}

/** The rows of V$LOGMNR_CONTENTS for one change, or for its undoing. */
export function redoOf(change: Change, isUndo: boolean): RedoText[] {
  const { table, columns, wholeRows, before, after } = change;
  const isOld = columns !== table.columns;
  const target = `"${table.schema}"."${table.name}"`;
  const rowId = rowIdOf(change);
  const all = [...columns.keys()];
  const name = (i: number) => `"${isOld ? `COL ${i + 1}` : columns[i].column}"`;
  const value = (row: Values, i: number) => (isOld ? stored : literal)(columns[i], row[i]);
  const empty = (i: number) => (columns[i].name === 'BLOB' ? 'EMPTY_BLOB()' : 'EMPTY_CLOB()');
  const changed = all.filter((i) => (before?.[i] ?? null) !== (after?.[i] ?? null));
  const where = (row: Values) => {
    const logged = all.filter((i) => !isLob(columns[i]) && (wholeRows || !after || changed.includes(i)));
    const conditions = logged.map((i) => (row[i] === null ? `${name(i)} IS NULL` : `${name(i)} = ${value(row, i)}`));
    return conditions.length > 0 ? ` where ${conditions.join(' and ')}` : '';
  };
  const insert = (row: Values) => {
    const values = all.map((i) => (isLob(columns[i]) && row[i] !== null ? empty(i) : value(row, i)));
    return `insert into ${target}(${all.map(name)}) values (${values});`;
  };
  const update = (indexes: number[], row: Values, rest: string) =>
    `update ${target} set ${indexes.map((i) => `${name(i)} = ${value(row, i)}`).join(', ')}${rest};`;

  const lobs = after ? changed.filter((i) => isLob(columns[i])) : [];
  const plain = changed.length === 0 ? [0] : changed.filter((i) => !lobs.includes(i));
  const byRowId = ` where ROWID = '${rowId}'`;
  if (isUndo) {
    if (!after) return [{ code: 1, rowId, sql: insert(before) }];
    if (!before) return [{ code: 2, rowId, sql: `delete from ${target}${byRowId};` }];
    const lobsUndone = lobs.map((i) => ({ code: 3, rowId, sql: `update ${target} set ${name(i)} = NULL${byRowId};` }));
    return [...lobsUndone, ...(plain.length > 0 ? [{ code: 3, rowId, sql: update(plain, before, byRowId) }] : [])];
  }
  if (!after) return [{ code: 2, rowId, sql: `delete from ${target}${where(before)};` }];
  const lobWrites = lobs.flatMap((i) => {
    if ((after[i]?.length ?? 0) <= INLINE_LOB) return [{ code: 3, rowId, sql: update([i], after, where(after)) }];
    const select = `DECLARE \n loc_c CLOB; \n buf_c VARCHAR2(6174); \nBEGIN\n select ${name(i)} into loc_c from ${target}${where(after)} for update;`;
    return [
      { code: 9, rowId: NO_ROWID, sql: select },
      { code: 10, rowId: NO_ROWID, sql: " buf_c := 'the first piece'; \n  dbms_lob.write(loc_c, 15, 1, buf_c);" },
    ];
  });
  if (!before) return [{ code: 1, rowId: lobs.length > 0 ? NO_ROWID : rowId, sql: insert(after) }, ...lobWrites];
  return [...(plain.length > 0 ? [{ code: 3, rowId, sql: update(plain, after, where(before)) }] : []), ...lobWrites];
}
