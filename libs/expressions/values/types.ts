import type { ColumnType, ValueKind } from '../../model/table.ts';
import { didYouMean, Mistake } from '../syntax/mistake.ts';
import type { TypeName } from '../syntax/tree.ts';

type Shape = Omit<ColumnType, 'type'> & { type?: string };

function nameOf({ type, kind, size, scale, padded }: Shape): string {
  const digits = scale === undefined || scale === 6 ? '' : `(${scale})`;
  switch (kind) {
    case 'integer':
      return size === 2 ? 'smallint' : size === 4 ? 'integer' : 'bigint';
    case 'decimal':
      return size === undefined || scale === undefined ? 'numeric' : `numeric(${size},${scale})`;
    case 'float':
      return size === 4 ? 'real' : 'double precision';
    case 'text':
      if (size !== undefined) return `${padded ? 'character' : 'character varying'}(${size})`;
      return /^(varchar|character varying)$/i.test(type ?? '') ? 'character varying' : 'text';
    case 'binary':
      return size === undefined ? 'bytea' : `${padded ? 'binary' : 'varbinary'}(${size})`;
    case 'time':
    case 'timestamp':
      return `${kind}${digits}`;
    case 'timestamptz':
      return `timestamp${digits} with time zone`;
    case 'json':
      return type === 'jsonb' ? type : kind;
    case 'enum':
    case 'other':
      return type ?? kind;
    default:
      return kind;
  }
}

/** The type alone, under its standard name. */
export function standard(shape: Shape): ColumnType {
  const { kind, scale } = shape;
  const size = kind === 'integer' ? ([2, 4].find((bytes) => bytes >= (shape.size ?? 8)) ?? 8) : shape.size;
  const padded = shape.padded ?? (shape.type === 'bpchar' || undefined);
  const known = Object.entries({ size, scale, padded }).filter(([, value]) => value !== undefined);
  return { type: nameOf({ ...shape, size }), kind, ...Object.fromEntries(known) };
}

export const BOOLEAN = standard({ kind: 'boolean' });
export const SMALLINT = standard({ kind: 'integer', size: 2 });
export const INTEGER = standard({ kind: 'integer', size: 4 });
export const BIGINT = standard({ kind: 'integer', size: 8 });
export const NUMERIC = standard({ kind: 'decimal' });
export const REAL = standard({ kind: 'float', size: 4 });
export const DOUBLE = standard({ kind: 'float', size: 8 });
export const TEXT = standard({ kind: 'text' });
export const BYTES = standard({ kind: 'binary' });
export const DATE = standard({ kind: 'date' });
export const TIME = standard({ kind: 'time', scale: 6 });
export const TIMESTAMP = standard({ kind: 'timestamp', scale: 6 });
export const TIMESTAMPTZ = standard({ kind: 'timestamptz', scale: 6 });

/** Kinds that mix without a cast, each from the narrowest to the widest. */
export const NUMBERS: ValueKind[] = ['integer', 'decimal', 'float'];
export const MOMENTS: ValueKind[] = ['date', 'timestamp', 'timestamptz'];
export const TEXTS: ValueKind[] = ['enum', 'text'];

export const hasClock = ({ kind }: ColumnType) => kind === 'time' || kind === 'timestamp' || kind === 'timestamptz';

/** Without the limits of one column, so that it holds any value of its kind. */
export function unlimited(type: ColumnType): ColumnType {
  const { kind, scale, padded } = type;
  if (kind === 'text') return padded ? standard({ kind, padded }) : TEXT;
  if (kind === 'decimal' || kind === 'binary') return standard({ kind });
  return hasClock(type) ? standard({ kind, scale: Math.max(scale ?? 6, 6) }) : type;
}

type Range = [least: number, most: number];
const LENGTH: Range = [1, 10_485_760];
const DIGITS: Range = [0, 12];

const fixed = (shape: Shape) => () => shape;
const clock =
  (kind: ValueKind) =>
  (scale = 6) => ({ kind, scale });
const varying = (size?: number): Shape =>
  size ? { kind: 'text', size, padded: false } : { kind: 'text', type: 'varchar' };

const TYPES: [names: string, make: (...modifiers: number[]) => Shape, ...modifiers: Range[]][] = [
  ['boolean,bool', fixed(BOOLEAN)],
  ['smallint,int2', fixed(SMALLINT)],
  ['integer,int,int4', fixed(INTEGER)],
  ['bigint,int8', fixed(BIGINT)],
  [
    'numeric,decimal,dec,number',
    (size, scale = 0) => (size ? { kind: 'decimal', size, scale } : NUMERIC),
    [1, 1000],
    [-1000, 1000],
  ],
  ['decfloat', fixed(NUMERIC), [16, 34]],
  ['real,float4', fixed(REAL)],
  ['double precision,double,float8', fixed(DOUBLE)],
  ['float', (bits = 53) => (bits <= 24 ? REAL : DOUBLE), [1, 53]],
  ['char,character,nchar,graphic', (size = 1) => ({ kind: 'text', size, padded: true }), LENGTH],
  ['varchar,character varying,char varying,nvarchar,varchar2,vargraphic', varying, LENGTH],
  ['text,clob,dbclob,character large object', fixed(TEXT)],
  ['bytea,blob,binary large object', fixed(BYTES)],
  ['binary', (size = 1) => ({ kind: 'binary', size, padded: true }), LENGTH],
  ['varbinary,binary varying', (size) => ({ kind: 'binary', size }), LENGTH],
  ['date', fixed(DATE)],
  ['time,time without time zone', clock('time'), DIGITS],
  ['timestamp,timestamp without time zone,datetime', clock('timestamp'), DIGITS],
  ['timestamptz,timestamp with time zone', clock('timestamptz'), DIGITS],
  ['uuid', fixed({ kind: 'uuid' })],
  ['json', fixed({ kind: 'json' })],
  ['jsonb', fixed({ kind: 'json', type: 'jsonb' })],
];

export function typeNamed({ at, words, modifiers }: TypeName): ColumnType {
  const found = TYPES.find(([names]) => names.split(',').includes(words));
  const name = words.toUpperCase();
  if (!found) {
    const known = TYPES.flatMap(([names]) => names.toUpperCase().split(','));
    throw new Mistake(`There is no type ${name}`, didYouMean(words, known), at);
  }
  const [, make, ...ranges] = found;
  const fits = (value: number, range?: Range) =>
    range && Number.isInteger(value) && value >= range[0] && value <= range[1];
  if (modifiers.every((value, index) => fits(value, ranges[index]))) return standard(make(...modifiers));
  const allowed = ranges.map(([least, most]) => `${least} to ${most}`).join(', ');
  throw new Mistake(`${name} cannot have that size`, `Write ${name}${allowed && `(${allowed})`}.`, at);
}
