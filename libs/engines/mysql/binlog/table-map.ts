import type { TableName } from '../../../model/table.ts';
import { Cursor, HEADER_BYTES, Undecodable } from './events.ts';

/** The server's codes for the types that it logs. */
export const TYPES = {
  tinyint: 1,
  smallint: 2,
  int: 3,
  float: 4,
  double: 5,
  bigint: 8,
  mediumint: 9,
  date: 10,
  year: 13,
  varchar: 15,
  bit: 16,
  timestamp: 17,
  datetime: 18,
  time: 19,
  json: 245,
  decimal: 246,
  enum: 247,
  set: 248,
  blob: 252,
  char: 254,
  geometry: 255,
} as const;
export type TypeName = keyof typeof TYPES;

/** A column as the log describes it. */
export interface MappedColumn {
  name: string;
  type: TypeName;
  /** By type: a length in bytes or bits, the bytes of a length, digits of seconds, or a precision. */
  length: number;
  scale: number;
  unsigned: boolean;
  collation?: number;
  labels: Buffer[];
}

const NAMES = new Map(Object.entries(TYPES).map(([name, code]) => [code as number, name as TypeName]));
const NUMBERS: TypeName[] = ['tinyint', 'smallint', 'mediumint', 'int', 'bigint', 'float', 'double', 'decimal', 'year'];
const [SIGNEDNESS, USUAL_COLLATION, COLLATIONS, COLUMN_NAMES, SET_LABELS, ENUM_LABELS] = [1, 2, 3, 4, 5, 6];
const [USUAL_LABEL_COLLATION, LABEL_COLLATIONS] = [10, 11];

export const tableNumber = (event: Buffer) => event.readUIntLE(HEADER_BYTES, 6);

/** Leaves the cursor at the columns. */
export function readTableName(event: Buffer): { name: TableName; cursor: Cursor } {
  const cursor = new Cursor(event, HEADER_BYTES + 8);
  const next = () =>
    cursor
      .take(cursor.uint(1) + 1)
      .subarray(0, -1)
      .toString();
  return { name: { schema: next(), name: next() }, cursor };
}

export function readColumns(cursor: Cursor, isMariaDb: boolean): MappedColumn[] {
  const codes = cursor.take(cursor.packed());
  const details = new Cursor(cursor.take(cursor.packed()));
  const columns = [...codes].map((code) => readColumn(code, details));
  cursor.take((columns.length + 7) >> 3);
  const ofType = (...types: TypeName[]) => columns.filter(({ type }) => types.includes(type));
  const texts = ofType('char', 'varchar', 'blob', ...(isMariaDb ? (['geometry'] as const) : []));
  while (!cursor.isDone) {
    const tag = cursor.uint(1);
    const field = new Cursor(cursor.take(cursor.packed()));
    const counted = () => field.take(field.packed());
    const collated = tag >= USUAL_LABEL_COLLATION ? ofType('enum', 'set') : texts;
    if (tag === SIGNEDNESS) {
      for (const [i, column] of ofType(...NUMBERS).entries())
        column.unsigned = (field.bytes[i >> 3]! & (0x80 >> (i & 7))) !== 0;
    } else if (tag === USUAL_COLLATION || tag === USUAL_LABEL_COLLATION) {
      const usual = field.packed();
      for (const column of collated) column.collation = usual;
      while (!field.isDone) collated[field.packed()]!.collation = field.packed();
    } else if (tag === COLLATIONS || tag === LABEL_COLLATIONS) {
      for (const column of collated) column.collation = field.packed();
    } else if (tag === COLUMN_NAMES) {
      for (const column of columns) column.name = counted().toString();
    } else if (tag === SET_LABELS || tag === ENUM_LABELS) {
      for (const column of ofType(tag === SET_LABELS ? 'set' : 'enum'))
        column.labels = Array.from({ length: field.packed() }, counted);
    }
  }
  if (columns.some(({ name }) => !name))
    throw new Undecodable("it was logged without its columns' names: set binlog_row_metadata to FULL");
  return columns;
}

function readColumn(code: number, details: Cursor): MappedColumn {
  const type = NAMES.get(code);
  if (!type) throw new Undecodable(`a column has the unreadable type ${code}`);
  const column: MappedColumn = { name: '', type, length: 0, scale: 0, unsigned: false, labels: [] };
  if (type === 'varchar') column.length = details.uint(2);
  else if (type === 'bit') column.length = details.uint(1) + 8 * details.uint(1);
  else if (type === 'decimal') [column.length, column.scale] = [details.uint(1), details.uint(1)];
  else if (type === 'char') {
    // The real type comes first, with two of its bits lent to the length.
    const real = details.uint(1);
    column.type = NAMES.get(real | 0x30)!;
    column.length = (((real & 0x30) ^ 0x30) << 4) | details.uint(1);
  } else if (/^(float|double|time|datetime|timestamp|json|blob|geometry)$/.test(type)) column.length = details.uint(1);
  return column;
}
