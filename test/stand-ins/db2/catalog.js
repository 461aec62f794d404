// Runs Db2's DDL on H2, and keeps SYSCAT in step with it. A domain of H2 remembers each of Db2's string types.
import { applyRules, h2Type, outsideQuotes, STRING_TYPE } from './sql.js';

const NAME = String.raw`(?:"(?:[^"]|"")*"|\w+)`;
const SUBJECT = new RegExp(String.raw`(?:TABLE| ON) (?:(${NAME})\.)?(${NAME})`, 'i');
const SCALES = { '': 1, K: 2 ** 10, M: 2 ** 20, G: 2 ** 30 };
const LENGTHS = { BOOLEAN: 1, SMALLINT: 2, INTEGER: 4, BIGINT: 8, REAL: 4, DOUBLE: 8, DATE: 4, TIME: 3, TIMESTAMP: 10 };
const FAMILIES = { NUMERIC: 'DECIMAL', 'DOUBLE PRECISION': 'DOUBLE', 'BINARY VARYING': 'VARBINARY' };
const PER_TABLE = ['COLUMNS', 'INDEXES', 'INDEXCOLUSE', 'REFERENCES', 'TABCONST'];
const OWN = 'WHERE TABSCHEMA = ? AND TABNAME = ?';

const unquote = (name) => (name.startsWith('"') ? name.slice(1, -1).replaceAll('""', '"') : name.toUpperCase());
const quote = (name) => `"${name.replaceAll('"', '""')}"`;

export const isDefinition = (text) => /^(CREATE|ALTER|DROP|RENAME) /i.test(text);

export async function define(h2, text) {
  const [, schemaName = 'DB2INST1', tableName] = SUBJECT.exec(text) ?? [];
  if (!tableName) return h2.execute(text);
  const table = [unquote(schemaName), unquote(tableName)];
  const set = (assignment, ...values) =>
    h2.execute(`UPDATE SYSCAT.TABLES SET ${assignment} ${OWN}`, [...values, ...table]);
  if (/ VOLATILE CARDINALITY$/.test(text)) return;
  const trigger = new RegExp(`^CREATE TRIGGER (${NAME})`).exec(text);
  if (trigger)
    return h2.execute('INSERT INTO SYSCAT.TRIGGERS VALUES (?, ?, ?, ?, ?)', [
      ...table,
      table[0],
      unquote(trigger[1]),
      text,
    ]);

  const logTrigger = `${quote(table[0])}.${quote(`LOG ${table[1]}`)}`;
  const [, capture] = / DATA CAPTURE (CHANGES|NONE)$/.exec(text) ?? [];
  const [, newName] = /^RENAME TABLE .* TO (.*)$/.exec(text) ?? [];
  if (/^CREATE TABLE/i.test(text)) await h2.execute(`CREATE SCHEMA IF NOT EXISTS ${quote(table[0])}`);
  else if (!/^CREATE/i.test(text)) await h2.execute(`DROP TRIGGER IF EXISTS ${logTrigger}`);
  if (capture) await set('DATACAPTURE = ?', capture === 'NONE' ? 'N' : 'Y');
  else await h2.execute(await withDomains(h2, text));
  for (const view of PER_TABLE) await h2.execute(`DELETE FROM SYSCAT."${view}" ${OWN}`, table);
  if (/^DROP TABLE/i.test(text)) return h2.execute(`DELETE FROM SYSCAT.TABLES ${OWN}`, table);
  if (/^CREATE TABLE/i.test(text)) {
    const organization = /ORGANIZE BY COLUMN/.test(text) ? 'C' : 'R';
    await h2.execute('INSERT INTO SYSCAT.TABLES (TABSCHEMA, TABNAME, TABLEORG) VALUES (?, ?, ?)', [
      ...table,
      organization,
    ]);
  } else await set('ALTER_TIME = LOCALTIMESTAMP');
  if (newName) {
    await set('TABNAME = ?', unquote(newName));
    table[1] = unquote(newName);
  }
  await describe(h2, table);
  if ((await h2.query(`SELECT 1 FROM SYSCAT.TABLES ${OWN} AND DATACAPTURE = 'Y'`, table)).length === 0) return;
  await h2.execute(`CREATE TRIGGER IF NOT EXISTS ${quote(table[0])}.${quote(`LOG ${table[1]}`)}
    AFTER INSERT, UPDATE, DELETE ON ${table.map(quote).join('.')} FOR EACH ROW CALL 'Db2Log'`);
}

async function withDomains(h2, text) {
  const domains = new Map();
  const domain = (...type) => {
    domains.set(type[0].toUpperCase(), h2Type(...type));
    return `STANDIN."${type[0].toUpperCase()}"`;
  };
  const sql = outsideQuotes(text, (bare) =>
    applyRules(bare)
      .replace(STRING_TYPE, domain)
      .replace(/^RENAME TABLE (.*) TO/, 'ALTER TABLE $1 RENAME TO')
      .replace(/^ALTER TABLE (\S+) ALTER FOREIGN KEY (\S+) NOT ENFORCED/, 'ALTER TABLE $1 DROP CONSTRAINT $2'),
  );
  for (const [name, type] of domains) await h2.execute(`CREATE DOMAIN IF NOT EXISTS STANDIN."${name}" AS ${type}`);
  return sql;
}

/** TYPENAME, LENGTH, SCALE, CODEPAGE, TYPESTRINGUNITS and STRINGUNITSLENGTH. */
function catalogType(column) {
  if (!column.domain_name) {
    const family = FAMILIES[column.data_type] ?? column.data_type;
    const digits = family === 'DECFLOAT' ? (column.numeric_precision === '16' ? 8 : 16) : column.numeric_precision;
    const scale = family === 'DECIMAL' ? column.numeric_scale : (column.datetime_precision ?? 0);
    return [family, LENGTHS[family] ?? digits ?? column.character_maximum_length, scale, 0, null, null];
  }
  const [, name, digits, scale, given, bitData] = new RegExp(STRING_TYPE).exec(column.domain_name);
  const family = name === 'CHAR' ? 'CHARACTER' : name;
  const size = digits * SCALES[scale];
  if (bitData || family === 'BLOB') return [family, size, 0, 0, null, null];
  if (/GRAPHIC|DBCLOB/.test(family)) return [family, size, 0, 1200, 'CODEUNITS16', size];
  return [family, given === 'CODEUNITS32' ? 4 * size : size, 0, 1208, given ?? 'OCTETS', size];
}

async function describe(h2, table) {
  const own = 'TABLE_SCHEMA = ? AND TABLE_NAME = ?';
  const generated = (column) =>
    column.is_generated === 'ALWAYS' || column.identity_generation === 'ALWAYS'
      ? 'A'
      : column.is_identity === 'YES'
        ? 'D'
        : ' ';
  await h2.batch(
    `INSERT INTO SYSCAT.COLUMNS VALUES (?, ?, ?, ?, 'SYSIBM  ', ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
    (await h2.query(`SELECT * FROM INFORMATION_SCHEMA.COLUMNS WHERE ${own}`, table)).map((column) => [
      ...[...table, column.column_name, column.ordinal_position - 1, ...catalogType(column)],
      ...[column.is_nullable[0], column.is_identity[0], generated(column), column.column_default],
    ]),
  );
  await h2.execute(
    `INSERT INTO SYSCAT.INDEXES SELECT TABLE_SCHEMA, TABLE_NAME, INDEX_SCHEMA, INDEX_NAME, ROWNUM(), 'REG',
       CASE INDEX_TYPE_NAME WHEN 'PRIMARY KEY' THEN 'P' WHEN 'UNIQUE INDEX' THEN 'U' ELSE 'D' END
       FROM INFORMATION_SCHEMA.INDEXES WHERE ${own}`,
    table,
  );
  await h2.execute(
    `INSERT INTO SYSCAT.INDEXCOLUSE SELECT TABLE_SCHEMA, TABLE_NAME, INDEX_SCHEMA, INDEX_NAME, COLUMN_NAME, ORDINAL_POSITION, 'A'
       FROM INFORMATION_SCHEMA.INDEX_COLUMNS WHERE ${own}`,
    table,
  );
  const keys = await h2.query(
    `SELECT CONSTRAINT_NAME FROM INFORMATION_SCHEMA.TABLE_CONSTRAINTS WHERE ${own} AND CONSTRAINT_TYPE = 'FOREIGN KEY'`,
    table,
  );
  for (const { constraint_name: name } of keys) {
    await h2.execute("INSERT INTO SYSCAT.TABCONST VALUES (?, ?, ?, 'Y')", [...table, name]);
    await h2.execute(
      `INSERT INTO SYSCAT."REFERENCES" SELECT ?, ?, r.CONSTRAINT_NAME, p.TABLE_SCHEMA, p.TABLE_NAME, p.CONSTRAINT_NAME,
              DECODE(DELETE_RULE, 'CASCADE', 'C', 'SET NULL', 'N', 'A'), 'A'
         FROM INFORMATION_SCHEMA.REFERENTIAL_CONSTRAINTS r JOIN INFORMATION_SCHEMA.TABLE_CONSTRAINTS p
           ON p.CONSTRAINT_NAME = r.UNIQUE_CONSTRAINT_NAME WHERE r.CONSTRAINT_NAME = ?`,
      [...table, name],
    );
  }
}
