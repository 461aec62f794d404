import type { ColumnType } from '../../model/table.ts';

export const LONGEST_VARCHAR = 32672;
/** An index key holds a quarter of a page, and pages have 4 KB by default. */
const KEY_BYTES = 1000;
const UNICODE_PAGES = ['1208', '1200'];

/** A row of SYSCAT.COLUMNS, as far as it tells the type. */
export interface CatalogType {
  typeschema: string;
  typename: string;
  length: string;
  scale: string;
  codepage: string;
  typestringunits: string | null;
  stringunitslength: string | null;
}

export interface Db2Type extends ColumnType {
  /** The type's name in the catalog. */
  family: string;
  /** The most bytes that a value takes, as UTF-8 if it is text. */
  bytes: number;
  /** What the `size` of text counts. */
  units?: string;
}

export const isLob = ({ family }: Db2Type) => /LOB$|^XML$/.test(family);

export function columnType(row: CatalogType): Db2Type {
  const family = row.typename;
  const [length, scale] = [Number(row.length), Number(row.scale)];
  const plain = { family, type: family, bytes: 48 };
  const other: Db2Type = { ...plain, kind: 'other' };
  if (row.typeschema !== 'SYSIBM') return { ...other, type: `${row.typeschema}.${family}` };
  switch (family) {
    case 'BOOLEAN':
      return { ...plain, kind: 'boolean' };
    case 'SMALLINT':
    case 'INTEGER':
    case 'BIGINT':
      return { ...plain, kind: 'integer', size: length };
    case 'DECIMAL':
      return { ...plain, type: `DECIMAL(${length},${scale})`, kind: 'decimal', size: length, scale };
    case 'DECFLOAT':
      return { ...plain, type: `DECFLOAT(${length === 8 ? 16 : 34})`, kind: 'decimal' };
    case 'REAL':
    case 'DOUBLE':
      return { ...plain, kind: 'float', size: length };
    case 'DATE':
      return { ...plain, kind: 'date' };
    case 'TIME':
      return { ...plain, kind: 'time', scale: 0 };
    case 'TIMESTAMP':
      return { ...plain, type: `TIMESTAMP(${scale})`, kind: 'timestamp', scale };
    case 'XML':
      return { ...plain, kind: 'xml', bytes: 2 ** 31 - 1 };
    case 'BINARY':
    case 'VARBINARY':
    case 'BLOB':
      return {
        family,
        type: `${family}(${length})`,
        kind: 'binary',
        size: length,
        bytes: length,
        padded: family === 'BINARY',
      };
    case 'CHARACTER':
    case 'VARCHAR':
    case 'CLOB':
    case 'GRAPHIC':
    case 'VARGRAPHIC':
    case 'DBCLOB':
      return stringType(row, length);
    default:
      return other;
  }
}

function stringType({ typename: family, codepage, ...row }: CatalogType, length: number): Db2Type {
  const padded = family === 'CHARACTER' || family === 'GRAPHIC';
  const stored = { family, padded, bytes: length };
  if (codepage === '0') return { ...stored, type: `${family}(${length}) FOR BIT DATA`, kind: 'binary', size: length };
  if (!UNICODE_PAGES.includes(codepage))
    return { ...stored, type: `${family} in code page ${codepage}`, kind: 'other' };
  const isGraphic = /GRAPHIC|DBCLOB/.test(family);
  const units = row.typestringunits ?? (isGraphic ? 'CODEUNITS16' : 'OCTETS');
  const size = Number(row.stringunitslength ?? length);
  const bytes = isGraphic ? Math.min(3 * length, 2 ** 31 - 1) : length;
  return { ...stored, type: `${family}(${size} ${units})`, kind: 'text', size, units, bytes };
}

export function typeFor({ kind, size, scale, padded }: ColumnType, keyWidth: number): string {
  const room = keyWidth > 0 ? Math.floor(KEY_BYTES / keyWidth) - 5 : LONGEST_VARCHAR;
  switch (kind) {
    case 'boolean':
      return 'BOOLEAN';
    case 'integer':
      return size === undefined || size > 8 ? 'DECIMAL(31,0)' : size > 4 ? 'BIGINT' : size > 2 ? 'INTEGER' : 'SMALLINT';
    case 'decimal': {
      if (size === undefined || scale === undefined) return 'DECFLOAT(34)';
      const digits = Math.max(size - Math.min(scale, 0), scale);
      return digits > 31 ? 'DECFLOAT(34)' : `DECIMAL(${digits},${Math.max(scale, 0)})`;
    }
    case 'float':
      return size === 4 ? 'REAL' : 'DOUBLE';
    case 'date':
      return 'DATE';
    case 'time':
      // Db2's TIME has whole seconds only.
      return scale === 0 ? 'TIME' : 'VARCHAR(32 OCTETS)';
    case 'timestamp':
    case 'timestamptz':
      return `TIMESTAMP(${scale ?? 12})`;
    case 'uuid':
      return 'CHARACTER(36 OCTETS)';
    case 'binary':
      if (size !== undefined && size <= room) return `VARBINARY(${Math.max(size, 1)})`;
      return keyWidth > 0 ? `VARBINARY(${room})` : 'BLOB(1G)';
    default:
      // XML is text too, since Db2's own type would rewrite it.
      if (size !== undefined && 4 * size <= room)
        return `${padded && size <= 63 ? 'CHARACTER' : 'VARCHAR'}(${Math.max(size, 1)} CODEUNITS32)`;
      return keyWidth > 0 ? `VARCHAR(${room} OCTETS)` : 'CLOB(1G OCTETS)';
  }
}
