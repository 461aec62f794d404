import type { ColumnType } from '../../model/table.ts';

/** A type as both the catalog and the binary log can tell it, so that the two agree on its name. */
export interface TypeFacts {
  name: string;
  unsigned?: boolean;
  /** Characters, bytes, bits or digits. */
  length?: number;
  scale?: number;
  labels?: string[];
}

const INTEGER_BITS: Record<string, number> = { tinyint: 8, smallint: 16, mediumint: 24, int: 32, bigint: 64 };
const LONG_BYTES: Record<string, number> = { tiny: 255, '': 65_535, medium: 16_777_215 };
const TIME_KINDS = { time: 'time', datetime: 'timestamp', timestamp: 'timestamptz' } as const;
const GEOMETRIES = /^(geom\w+|(multi)?(point|linestring|polygon))$/;

function wholeNumber(type: string, bitsWithSign: number): ColumnType {
  const size = [2, 4, 8].find((bytes) => 8 * bytes >= bitsWithSign);
  return size ? { type, kind: 'integer', size } : { type, kind: 'decimal', size: 20, scale: 0 };
}

export function columnType({ name, unsigned, length, scale, labels = [] }: TypeFacts): ColumnType {
  const sign = unsigned ? ' unsigned' : '';
  if (Object.hasOwn(INTEGER_BITS, name))
    return wholeNumber(name + sign, INTEGER_BITS[name]! + Number(unsigned ?? false));
  const [, prefix, long] = /^(tiny|medium|long|)(text|blob)$/.exec(name) ?? [];
  if (long) return { type: name, kind: long === 'text' ? 'text' : 'binary', size: LONG_BYTES[prefix!] };
  if (GEOMETRIES.test(name)) return { type: 'geometry', kind: 'binary' };
  switch (name) {
    case 'bit':
      return wholeNumber(`bit(${length})`, length! + 1);
    case 'year':
      return wholeNumber(name, 16);
    case 'decimal':
      return { type: `decimal(${length},${scale})${sign}`, kind: name, size: length, scale };
    case 'float':
    case 'double':
      return { type: name, kind: 'float', size: name === 'float' ? 4 : 8 };
    case 'char':
    case 'varchar':
      return { type: `${name}(${length})`, kind: 'text', size: length, padded: name === 'char' };
    case 'binary':
    case 'varbinary':
      return { type: `${name}(${length})`, kind: 'binary', size: length, padded: name === 'binary' };
    case 'time':
    case 'datetime':
    case 'timestamp':
      return { type: scale ? `${name}(${scale})` : name, kind: TIME_KINDS[name], scale: scale ?? 0 };
    case 'enum':
    case 'set': {
      const list = labels.map((label) => `'${label.replace(/['\\]/g, '$&$&')}'`).join(',');
      return { type: `${name}(${list})`, kind: name === 'enum' ? name : 'other' };
    }
    case 'date':
    case 'json':
    case 'uuid':
      return { type: name, kind: name };
    default:
      return { type: name, kind: 'other' };
  }
}

/** An index holds 3072 bytes, and a character takes four. A little is left for the key's other columns. */
const KEY_CHARACTERS = 760;
/** All of a row's VARCHAR columns share 65,535 bytes, and long text does not count. */
const LONGEST_VARCHAR = 255;

export function typeFor({ kind, size, scale }: ColumnType, keyWidth: number): string {
  const room = Math.floor(KEY_CHARACTERS / Math.max(keyWidth, 1));
  switch (kind) {
    case 'boolean':
      return 'tinyint(1)';
    case 'integer':
      return (size ?? 8) <= 2 ? 'smallint' : size === 4 ? 'int' : 'bigint';
    case 'decimal': {
      if (size === undefined || scale === undefined) return 'decimal(65,30)';
      const fraction = Math.min(Math.max(scale, 0), 30);
      return `decimal(${Math.min(Math.max(size - scale, 0) + fraction, 65)},${fraction})`;
    }
    case 'float':
      return size === 4 ? 'float' : 'double';
    case 'date':
      return kind;
    case 'time':
    case 'timestamp':
    case 'timestamptz':
      return (scale ?? 6) > 6 ? 'varchar(48)' : `${kind === 'time' ? kind : 'datetime'}(${scale ?? 6})`;
    case 'uuid':
      return 'varchar(36)';
    case 'binary':
      if (keyWidth > 0) return `varbinary(${Math.min(size ?? 4 * room, 4 * room)})`;
      return size && size <= LONGEST_VARCHAR ? `varbinary(${size})` : 'longblob';
    default: {
      const limit = kind === 'enum' ? LONGEST_VARCHAR : size;
      if (keyWidth > 0) return `varchar(${Math.min(limit ?? room, room)})`;
      return limit && limit <= LONGEST_VARCHAR ? `varchar(${limit})` : 'longtext';
    }
  }
}
