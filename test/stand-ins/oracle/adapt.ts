import { H2Error } from '../h2/client.js';

export const EMPTY_CLOB = '\uE000';

export class OraError extends Error {
  constructor(
    readonly errorNum: number,
    text: string,
  ) {
    super(`ORA-${String(errorNum).padStart(5, '0')}: ${text}`);
  }
}

/** H2 measures text in UTF-16 units, and so takes an emoji for two characters. */
const COUNTED = 'COUNT_CHARACTERS';

const ORA_NUMBERS = {
  ...{
    23505: 1,
    23502: 1400,
    23503: 2292,
    23506: 2291,
    23513: 2290,
    22003: 1438,
    22004: 1438,
    22018: 1722,
    22007: 1847,
  },
  ...{ 40001: 60, 50200: 30006, 42101: 955, 42111: 955, 42121: 1430, 90078: 1920, 90107: 1922, 90067: 28, 90121: 28 },
  ...{ 42102: 942, 42103: 942, 42104: 942, 90079: 942, 42122: 904 },
};

export function toOraError(error: unknown): OraError {
  if (error instanceof OraError) return error;
  if (!(error instanceof H2Error)) return new OraError(900, error.stack);
  // The message goes on to quote the statement.
  if (error.code === 22001 || (error.code === 23513 && error.message.includes(COUNTED)))
    return /NUMERIC|NUMBER/.test(error.message.split('; SQL statement')[0])
      ? new OraError(1438, 'value too large')
      : new OraError(12899, 'value too large for column');
  const number = ORA_NUMBERS[error.code] ?? 900;
  // Oracle's first line holds no values.
  return new OraError(
    number,
    number === 1 ? `unique constraint violated\n${error.message}` : error.message.replaceAll('\n', ' '),
  );
}

export const FUNCTIONS = {
  TAKE_CHANGES: 'takeChanges',
  TO_NUMBER: 'toNumber',
  TO_BINARY_DOUBLE: 'toBinaryDouble',
  TO_BINARY_FLOAT: 'toBinaryFloat',
  ORA_TO_TIMESTAMP_TZ: 'toTimestampTz',
  SYS_EXTRACT_UTC: 'sysExtractUtc',
  TO_YMINTERVAL: 'same',
  TO_DSINTERVAL: 'same',
  ORA_HEXTORAW: 'hexToRaw',
  EMPTY_CLOB: 'emptyClob',
  [COUNTED]: 'countCharacters',
  LOB_GETLENGTH: 'lobLength',
  LOB_COMPARE: 'lobCompare',
};

const LITERALS = /('(?:[^']|'')*')/;
const QUOTED = /('(?:[^']|'')*'|"[^"]*")/;
const outside = (pattern: RegExp, sql: string, change: (code: string) => string) =>
  sql
    .split(pattern)
    .map((part, i) => (i % 2 ? part : change(part)))
    .join('');

/** What H2 would take and Oracle 19 would not. */
const REFUSED: [RegExp, string][] = [
  [/\bVALUES\s*\([^()]*\)\s*,/i, 'VALUES takes one row'],
  [/\bLIMIT\b|\bOFFSET \S+$|\bIF (NOT )?EXISTS\b|::|\bIS (NOT )?DISTINCT FROM\b|\b(TRUE|FALSE)\b/i, 'not Oracle 19'],
  [/^\s*SELECT\b(?![\s\S]*\bFROM\b)/i, 'FROM keyword not found'],
  [/\bFETCH FIRST\b[\s\S]*\bFOR UPDATE\b/i, 'cannot select FOR UPDATE with a row limit'],
  [/\b(FROM|JOIN) [\w."$]+ AS (?!OF\b)|\bFROM \(.*\) AS \w+\s*$/i, 'no AS before a table alias'],
  [/\bSELECT \*\s*,/i, '* must stand alone'],
  [/\bIN \((?:[^(),]+,){1000}/i, 'maximum number of expressions in a list is 1000'],
  [/\bNOT NULL DEFAULT\b/i, 'DEFAULT comes before NOT NULL'],
  [/\bADD COLUMN\b|\bALTER COLUMN\b/i, 'invalid ALTER TABLE option'],
  [
    /\bAS (comment|date|file|level|mode|number|resource|rows|session|size|start|uid|user)\b(?!\s*[()])/i,
    'reserved word',
  ],
  [/;\s*$/, 'invalid character'],
];

export function refuseForeignSql(sql: string, lobColumns: (sql: string) => string[]): void {
  const code = sql.replace(new RegExp(LITERALS, 'g'), "''");
  const why = REFUSED.find(([pattern]) => pattern.test(code.replace(/"[^"]*"/g, 'x')))?.[1];
  if (why) throw new OraError(933, `${why}: ${sql}`);
  const compared = lobColumns(code).find((name) =>
    new RegExp(
      `\\bWHERE\\b[^;]*[ (]"?${name}"?\\s*(=|<|>|IN\\b)|(ORDER BY|GROUP BY|DISTINCT|M(AX|IN)\\()[\\w", ]*\\b${name}\\b`,
      'i',
    ).test(code),
  );
  if (compared) throw new OraError(932, `inconsistent datatypes: ${compared} is a LOB: ${sql}`);
}

export function adaptStatement(sql: string): string {
  return outside(QUOTED, sql, (code) =>
    code
      .replace(/:\d+/g, '?')
      .replace(/\bDBMS_LOB\./gi, 'LOB_')
      .replace(/\b(TO_TIMESTAMP_TZ|HEXTORAW)\(/gi, 'ORA_$1(')
      .replace(/\bEMPTY_BLOB\(\)/gi, "X''")
      .replace(/\bSYSTIMESTAMP\b/gi, 'CURRENT_TIMESTAMP(6)'),
  );
}

const TYPE = new RegExp(
  String.raw`(?<=[\w"] +)(N?VARCHAR2?|N?CHAR|NUMBER|DECIMAL|NUMERIC|INTEGER|INT|FLOAT|BINARY_FLOAT|BINARY_DOUBLE|RAW|N?CLOB|BLOB|XMLTYPE|DATE|TIMESTAMP|INTERVAL (?:YEAR|DAY))\b` +
    String.raw`( ?\([^)]*\))?( WITH (?:LOCAL )?TIME ZONE| TO MONTH| TO SECOND(?:\(\d\))?)?(?=\s*(?:[,)]|$|NOT |NULL|DEFAULT |PRIMARY |UNIQUE|GENERATED |REFERENCES ))`,
  'gi',
);

/** A type as ALL_TAB_COLS shows it, with the H2 type that holds its values. */
export function parseType(written: string) {
  const [, given, first, unit, second, rest = ''] =
    /^([A-Z_2]+(?: YEAR| DAY)?)(?: ?\((\d+)(?: (CHAR|BYTE))?(?:, ?(-?\d+))?\))?(.*)$/.exec(written);
  const name =
    { VARCHAR: 'VARCHAR2', DECIMAL: 'NUMBER', NUMERIC: 'NUMBER', INTEGER: 'NUMBER', INT: 'NUMBER' }[given] ?? given;
  const type = {
    name,
    dataType: name,
    length: first ?? 22,
    precision: null,
    scale: null,
    characters: 0,
    unit: null,
    h2: 'VARCHAR',
    check: '',
  };
  if (name === 'NUMBER' && (first || given !== name))
    return { ...type, precision: first ?? null, scale: second ?? 0, h2: `NUMERIC(${first ?? 38}, ${second ?? 0})` };
  if (name === 'NUMBER' || name === 'FLOAT')
    return { ...type, precision: name === 'FLOAT' ? (first ?? 126) : null, h2: 'DECFLOAT(40)' };
  if (name.includes('CHAR')) {
    if (name === 'VARCHAR2' && unit === 'CHAR')
      return { ...type, characters: first, unit: 'C', check: `CHECK (PUBLIC.${COUNTED}(VALUE) <= ${first})` };
    const h2 = `${name.endsWith('2') ? 'VARCHAR' : 'CHAR'}(${first ?? 1})`;
    return { ...type, characters: first ?? 1, unit: unit === 'CHAR' || name.startsWith('N') ? 'C' : 'B', h2 };
  }
  if (name === 'TIMESTAMP') {
    const dataType = `TIMESTAMP(${first ?? 6})${rest}`;
    return { ...type, dataType, scale: first ?? 6, h2: dataType.replace('LOCAL ', '') };
  }
  if (name.startsWith('INTERVAL')) return { ...type, dataType: `${name}(${first ?? 2})${rest.replace(/D$/, 'D(6)')}` };
  const h2 = {
    DATE: 'TIMESTAMP(0)',
    BINARY_FLOAT: 'REAL',
    BINARY_DOUBLE: 'DOUBLE PRECISION',
    RAW: `VARBINARY(${first})`,
    BLOB: 'VARBINARY',
  };
  return { ...type, h2: h2[name] ?? 'VARCHAR' };
}

/** Each Oracle type becomes a domain of that name, so that H2's own catalog remembers it. */
export function adaptDefinition(sql: string): string[] {
  const domains = new Set<string>();
  const adapted = sql
    .replace(/^(ALTER TABLE \S+) MODIFY \((\S+) (DEFAULT .*)\)$/s, '$1 ALTER COLUMN $2 SET $3')
    .replace(/(\S+)\.NEXTVAL$/, 'NEXT VALUE FOR $1')
    .replace(/^(ALTER SEQUENCE \S+ RESTART) START/, '$1')
    .replace(
      /^(ALTER TABLE \S+) MODIFY \(?(\S+) (.*?)$/is,
      (_, table, column, type) => `${table} ALTER COLUMN ${column} ${type}`,
    )
    .replace(/ AS IDENTITY \(ORDER\)/, ' AS IDENTITY')
    .replace(TYPE, (type) => {
      domains.add(type.toUpperCase());
      return `PUBLIC."ORA ${type.toUpperCase()}"`;
    });
  return [
    ...[...domains].map((type) => {
      const { h2, check } = parseType(type);
      return `CREATE DOMAIN IF NOT EXISTS PUBLIC."ORA ${type}" AS ${h2} ${check}`;
    }),
    adaptStatement(adapted),
  ];
}

/** H2 has no parameters in a derived table, so the V$ views are written into the statement. */
export function inlineViews(sql: string, views: Record<string, () => [columns: string, rows: unknown[][]]>): string {
  const literal = (value) =>
    value === null || value === undefined ? 'NULL' : typeof value === 'string' ? `'${value}'` : String(value);
  return outside(LITERALS, sql, (code) =>
    code.replace(/\bg?v\$\w+/gi, (name) => {
      if (!views[name.toLowerCase()]) return name;
      const [columns, rows] = views[name.toLowerCase()]();
      const values = (rows.length > 0 ? rows : [columns.split(',').map(() => null)]).map(
        (row) => `(${row.map(literal)})`,
      );
      return `(SELECT * FROM (VALUES ${values}) v(${columns}) WHERE 0 < ${rows.length})`;
    }),
  );
}
