import type { Column, ColumnType } from '../../model/table.ts';

/** A column as ALL_TAB_COLS has it. */
export interface CatalogType {
  data_type: string;
  data_length: string;
  data_precision: string | null;
  data_scale: string | null;
  char_length: string | null;
  char_used: string | null;
}

const MOST_DIGITS = 38;
/** 4000 bytes, at four to a character. */
const MOST_CHARACTERS = 1000;
/** What fits an index entry in a block of the usual size. */
const MOST_KEY_CHARACTERS = 1500;
const MOST_RAW_BYTES = 2000;

const LOBS = ['CLOB', 'NCLOB', 'BLOB'];
export const isLob = ({ baseType }: Pick<Column, 'baseType'>) => LOBS.includes(baseType);

/** Whether its values can be read and written at all. */
export const isSupported = ({ kind, baseType }: Column) => kind !== 'other' || baseType.startsWith('INTERVAL');

export function columnType(row: CatalogType): ColumnType & { baseType: string } {
  const type = row.data_type;
  const baseType = type.replace(/\(\d+\)/g, '');
  const [precision, scale] = [row.data_precision, row.data_scale].map((text) =>
    text === null ? undefined : Number(text),
  );
  switch (baseType) {
    case 'NUMBER':
      return { baseType, ...numberType(precision ?? MOST_DIGITS, scale) };
    case 'FLOAT':
      return { baseType, type: `FLOAT(${precision})`, kind: 'decimal' };
    case 'BINARY_FLOAT':
    case 'BINARY_DOUBLE':
      return { baseType, type, kind: 'float', size: baseType === 'BINARY_FLOAT' ? 4 : 8 };
    case 'CHAR':
    case 'NCHAR':
    case 'VARCHAR2':
    case 'NVARCHAR2': {
      const unit = type.startsWith('N') ? '' : row.char_used === 'C' ? ' CHAR' : ' BYTE';
      const size = Number(row.char_length);
      return { baseType, type: `${type}(${size}${unit})`, kind: 'text', size, padded: type.endsWith('CHAR') };
    }
    case 'CLOB':
    case 'NCLOB':
      return { baseType, type, kind: 'text' };
    case 'RAW':
      return { baseType, type: `RAW(${row.data_length})`, kind: 'binary', size: Number(row.data_length) };
    case 'BLOB':
      return { baseType, type, kind: 'binary' };
    case 'DATE':
    case 'TIMESTAMP':
      return { baseType, type, kind: 'timestamp', scale: scale ?? 0 };
    case 'TIMESTAMP WITH TIME ZONE':
    case 'TIMESTAMP WITH LOCAL TIME ZONE':
      return { baseType, type, kind: 'timestamptz', scale };
    default:
      return { baseType, type, kind: 'other' };
  }
}

function numberType(precision: number, scale: number | undefined): ColumnType {
  if (scale === undefined) return { type: 'NUMBER', kind: 'decimal' };
  const type = scale === 0 ? `NUMBER(${precision})` : `NUMBER(${precision},${scale})`;
  if (scale !== 0 || precision > 18) return { type, kind: 'decimal', size: precision, scale };
  return { type, kind: 'integer', size: precision <= 4 ? 2 : precision <= 9 ? 4 : 8 };
}

export function typeFor({ kind, size, scale, padded }: ColumnType, keyWidth: number): string {
  const fraction = Math.min(scale ?? 6, 9);
  switch (kind) {
    case 'boolean':
      return 'NUMBER(1)';
    case 'integer':
      return `NUMBER(${(size ?? 8) <= 2 ? 5 : (size ?? 8) <= 4 ? 10 : 19})`;
    case 'decimal':
      return size === undefined || scale === undefined || size > MOST_DIGITS ? 'NUMBER' : `NUMBER(${size},${scale})`;
    case 'float':
      return size === 4 ? 'BINARY_FLOAT' : 'BINARY_DOUBLE';
    case 'binary':
      if (keyWidth > 0)
        return `RAW(${Math.min(size || Infinity, MOST_RAW_BYTES, Math.floor((4 * MOST_KEY_CHARACTERS) / keyWidth))})`;
      return size && size <= MOST_RAW_BYTES ? `RAW(${size})` : 'BLOB';
    case 'date':
      return 'DATE';
    case 'timestamp':
      return (scale ?? 6) > 9 ? 'VARCHAR2(40 CHAR)' : `TIMESTAMP(${fraction})`;
    case 'timestamptz':
      // Only a local time can be part of a key.
      return `TIMESTAMP(${fraction}) WITH ${keyWidth > 0 ? 'LOCAL ' : ''}TIME ZONE`;
    case 'time':
    case 'uuid':
      return 'VARCHAR2(36 CHAR)';
    default:
      return textType(kind === 'text' ? size : kind === 'enum' ? 255 : undefined, padded, keyWidth);
  }
}

function textType(size: number | undefined, padded: boolean | undefined, keyWidth: number): string {
  const most = keyWidth > 0 ? Math.min(MOST_CHARACTERS, Math.floor(MOST_KEY_CHARACTERS / keyWidth)) : MOST_CHARACTERS;
  if (!size || size > most) return keyWidth > 0 ? `VARCHAR2(${most} CHAR)` : 'CLOB';
  // CHAR holds half as much.
  return `${padded && 2 * size <= MOST_CHARACTERS ? 'CHAR' : 'VARCHAR2'}(${size} CHAR)`;
}
