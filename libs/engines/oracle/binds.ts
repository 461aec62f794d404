import oracledb from 'oracledb';

/** The most that a VARCHAR2 and a RAW hold in SQL. Anything longer is bound as a temporary LOB. */
export const MOST_TEXT_BYTES = 4000;
export const MOST_RAW_BYTES = 2000;

const TYPES = {
  VARCHAR2: oracledb.DB_TYPE_VARCHAR,
  NVARCHAR2: oracledb.DB_TYPE_NVARCHAR,
  CHAR: oracledb.DB_TYPE_CHAR,
  NCHAR: oracledb.DB_TYPE_NCHAR,
  RAW: oracledb.DB_TYPE_RAW,
  CLOB: oracledb.DB_TYPE_CLOB,
  NCLOB: oracledb.DB_TYPE_NCLOB,
  BLOB: oracledb.DB_TYPE_BLOB,
};

export type BindType = keyof typeof TYPES;

/** A parameter for a `Sql`, where the type that the driver would choose does not do. */
export const typed = (type: BindType, val: unknown) => ({ type: TYPES[type], val });

export function toBind(value: unknown): oracledb.BindParameter {
  if (typeof value === 'string' && Buffer.byteLength(value) > MOST_TEXT_BYTES) return typed('CLOB', value);
  if (value instanceof Uint8Array && value.length > MOST_RAW_BYTES) return typed('BLOB', value);
  return value as oracledb.BindParameter;
}

export function bindDefinitions(types: BindType[], rows: unknown[][]): oracledb.BindDefinition[] {
  return types.map((type, i) => {
    if (type.endsWith('LOB')) return { type: TYPES[type] };
    const longest = rows.reduce((most, row) => Math.max(most, Buffer.byteLength((row[i] as string | null) ?? '')), 1);
    // National text is sent as UTF-16.
    return { type: TYPES[type], maxSize: type.startsWith('N') ? 2 * longest : longest };
  });
}

/** The driver makes a TIMESTAMP a `Date` in this process's zone. Only the control tables' times come this way. */
function controlTime(date: unknown): string | null {
  if (!(date instanceof Date)) return null;
  const utc = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  return `${utc.toISOString().slice(0, -1).replace('T', ' ')}+00`;
}

export function fetchAsText({ dbType }: oracledb.Metadata<unknown>): oracledb.FetchTypeResponse | undefined {
  switch (dbType) {
    case oracledb.DB_TYPE_NUMBER:
    case oracledb.DB_TYPE_CLOB:
    case oracledb.DB_TYPE_NCLOB:
      return { type: oracledb.DB_TYPE_VARCHAR };
    case oracledb.DB_TYPE_BLOB:
      return { type: oracledb.DB_TYPE_RAW };
    case oracledb.DB_TYPE_TIMESTAMP:
      return { converter: controlTime };
    default:
      return undefined;
  }
}
