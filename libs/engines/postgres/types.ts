import { raw } from 'sql-template-tag';
import type { ColumnType, Equality, ValueKind } from '../../model/table.ts';

/** A type with its domains peeled off. */
export interface BaseType {
  name: string;
  builtIn: boolean;
  isEnum: boolean;
  modifier: number;
  toastable: boolean;
  isArray: boolean;
  /** Without a length or precision, since a cast to those would cut a value where an assignment refuses it. */
  cast: string;
  withModifier: string;
}

/** A subquery for the BaseType of the type and modifier in those SQL expressions. LIMIT makes it use the index. */
export const baseTypeOf = (type: string, modifier: string) =>
  raw(`(
    WITH RECURSIVE peeled(oid, modifier) AS (
      SELECT ${type}, ${modifier}
      UNION ALL
      SELECT typbasetype, typtypmod FROM peeled, LATERAL (SELECT * FROM pg_type WHERE oid = peeled.oid LIMIT 1) d
       WHERE typtype = 'd')
    SELECT json_build_object(
      'name', b.typname, 'builtIn', b.typnamespace = 'pg_catalog'::regnamespace, 'isEnum', b.typtype = 'e',
      'modifier', modifier, 'toastable', b.typstorage <> 'p', 'isArray', b.typcategory = 'A',
      'cast', format_type(b.oid, -1), 'withModifier', format_type(b.oid, modifier))
    FROM peeled, LATERAL (SELECT * FROM pg_type WHERE oid = peeled.oid LIMIT 1) b WHERE b.typtype <> 'd')`);

const KINDS = new Map<string, [ValueKind, bytes?: number]>([
  ['bool', ['boolean']],
  ['int2', ['integer', 2]],
  ['int4', ['integer', 4]],
  ['int8', ['integer', 8]],
  ['numeric', ['decimal']],
  ['float4', ['float', 4]],
  ['float8', ['float', 8]],
  ['text', ['text']],
  ['varchar', ['text']],
  ['bpchar', ['text']],
  ['bytea', ['binary']],
  ['date', ['date']],
  ['time', ['time']],
  ['timestamp', ['timestamp']],
  ['timestamptz', ['timestamptz']],
  ['uuid', ['uuid']],
  ['json', ['json']],
  ['jsonb', ['json']],
  ['xml', ['xml']],
]);

/** `base` is null for a type that has been dropped since it was logged. */
export function columnType(type: string, base: BaseType | null): ColumnType {
  if (base?.isEnum) return { type, kind: 'enum' };
  const [kind, size] = (base?.builtIn && KINDS.get(base.name)) || ['other'];
  const modifier = base?.modifier ?? -1;
  if (kind === 'time' || kind === 'timestamp' || kind === 'timestamptz') {
    return { type, kind, scale: modifier < 0 ? 6 : modifier };
  }
  if (kind === 'text' && modifier >= 0) return { type, kind, size: modifier - 4, padded: base?.name === 'bpchar' };
  if (kind === 'decimal' && modifier >= 0) {
    // The scale is 11 bits, signed.
    return { type, kind, size: (modifier - 4) >> 16, scale: ((modifier - 4) << 21) >> 21 };
  }
  return { type, kind, size };
}

export function equalityOf({ kind, size, scale }: ColumnType, base: BaseType, deterministic: boolean): Equality {
  if (kind === 'decimal') return scale === undefined ? 'number' : 'bytes';
  // bpchar ignores trailing blanks, which only a fixed length evens out.
  if (kind === 'text') return deterministic && (base.name !== 'bpchar' || size !== undefined) ? 'bytes' : 'opaque';
  return kind === 'float' || kind === 'json' || kind === 'xml' || kind === 'other' ? 'opaque' : 'bytes';
}

const MAX_VARCHAR = 10_485_760;

/** PostgreSQL would round seconds to six digits, so finer times are kept as text. */
export function typeFor({ kind, size, scale, padded }: ColumnType): string {
  switch (kind) {
    case 'integer':
      return (size ?? 8) <= 2 ? 'smallint' : size === 4 ? 'integer' : 'bigint';
    case 'decimal':
      return size === undefined || scale === undefined || scale < 0 || scale > size
        ? 'numeric'
        : `numeric(${size},${scale})`;
    case 'float':
      return size === 4 ? 'real' : 'double precision';
    case 'text':
      return !size || size > MAX_VARCHAR ? 'text' : `${padded ? 'char' : 'varchar'}(${size})`;
    case 'binary':
      return 'bytea';
    case 'time':
    case 'timestamp':
    case 'timestamptz':
      return (scale ?? 6) > 6 ? 'text' : `${kind}(${scale ?? 6})`;
    case 'enum':
    case 'other':
      return 'text';
    default:
      return kind;
  }
}
