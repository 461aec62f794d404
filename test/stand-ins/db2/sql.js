// Turns Db2's SQL into H2's, where H2 cannot run it as it is.

/** The server's clock is not in UTC, so that a time that goes unconverted shows. */
const ZONE = "INTERVAL '2' HOUR";

export const STRING_TYPE =
  /\b(VARCHAR|CHARACTER|CHAR|VARGRAPHIC|GRAPHIC|DBCLOB|CLOB|BLOB) ?\((\d+)([KMG]?)(?: (OCTETS|CODEUNITS\d\d))?\)( FOR BIT DATA)?/gi;

export function h2Type(_, family, length, _scale, _units, bitData) {
  if (bitData || /^BLOB/i.test(family)) return 'VARBINARY';
  if (/LOB/i.test(family)) return 'VARCHAR';
  // H2 counts UTF-16 units, and the product has checked the length before.
  return /^VAR/i.test(family) ? `VARCHAR(${2 * length})` : `CHAR(${length})`;
}

const RULES = [
  [/CAST\(([\w.§]+) AS VARCHAR\(64\)\)/g, 'STANDIN.AS_TEXT($1)'],
  [/\bCURRENT TIMESTAMP\b/g, `(LOCALTIMESTAMP + ${ZONE})`],
  [/\bCURRENT TIMEZONE\b/g, ZONE],
  [/\bCURRENT SERVER\b/g, 'DATABASE()'],
  [/\b(\d+) (SECOND|MINUTE)S\b/g, "INTERVAL '$1' $2"],
  [/\b(DAYS|MIDNIGHT_SECONDS|MICROSECOND)\(/g, 'STANDIN.DB2_$1('],
  [/\bDBMS_LOB\.COMPARE\(/g, 'STANDIN.COMPARE('],
  [/SYSPROC\.MON_GET_APPLICATION_HANDLE/g, 'SESSION_ID'],
  [/TABLE\(SYSPROC\.(\w+)\([^)]*\)\)/g, 'STANDIN.$1'],
  [/WITH RS USE AND KEEP UPDATE LOCKS/g, 'FOR UPDATE'],
  [/ ON ROLLBACK RETAIN CURSORS| ORGANIZE BY \w+/g, ''],
  // H2 makes a view of it, which locks its catalog.
  [/^WITH (\w+) AS (\(.*\))\s+(SELECT .*? FROM) \1\b/s, '$3 $2 $1'],
];

/** Runs `change` on the statement with its strings and quoted names out of the way. */
export function outsideQuotes(text, change) {
  const quoted = [];
  const bare = text.replace(/'(?:[^']|'')*'|"(?:[^"]|"")*"/g, (part) => `§${quoted.push(part) - 1}§`);
  return change(bare).replace(/§(\d+)§/g, (_, i) => quoted[i]);
}

export const applyRules = (bare) => RULES.reduce((sql, [pattern, to]) => sql.replace(pattern, to), bare);

export const toH2 = (text, user) =>
  // Db2 takes a timestamp for a date.
  outsideQuotes(text.replace(/('\d{4}-\d\d-\d\d) 00:00:00'/g, "$1'"), (bare) =>
    applyRules(bare).replace(STRING_TYPE, h2Type).replaceAll('SESSION_USER', `'${user}'`),
  );
