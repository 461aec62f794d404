// Takes the place of ibm_db through NODE_PATH: the part of its interface that qrelay uses, with its faults, over H2.
import { isMainThread } from 'node:worker_threads';
import { Db2Session } from '../session.js';

if (!isMainThread) throw new Error("ibm_db's addon works on the main thread's event loop only.");

const [C_BINARY, BLOB, CLOB, LONGEST_VARCHAR] = [-2, -98, -99, 32672];

function bound(parameter) {
  const [, cType, sqlType, value] = Array.isArray(parameter) ? parameter : [1, 1, 12, parameter];
  if (value === null) return null;
  if (Buffer.byteLength(value) > LONGEST_VARCHAR && sqlType !== BLOB && sqlType !== CLOB)
    throw Object.assign(new Error('[IBM][CLI Driver] CLI0109E  String data right truncation.'), { sqlstate: '22001' });
  return cType === C_BINARY ? Buffer.from(value, 'latin1') : String(value);
}

function fetched(value, type) {
  if (value === null || Buffer.isBuffer(value)) return value;
  if (type === 'REAL') return Math.fround(Number(value));
  if (/^(SMALLINT|INTEGER|NUMERIC|DECIMAL|DECFLOAT|DOUBLE)/.test(type)) return Number(value);
  if (type === 'TIMESTAMP') return `${value.slice(0, 19)}.${value.slice(20, 26).padEnd(6, '0')}`;
  return value.split('\0', 1)[0];
}

function statementOf(session, text) {
  return {
    async execute(parameters = []) {
      const { columns, rows } = await session.run(text, parameters.map(bound));
      let at = 0;
      return {
        getColumnNamesSync: () => columns.map(({ name }) => name),
        fetchSync: () => rows[at++]?.map((value, i) => fetched(value, columns[i].type)) ?? null,
        closeSync() {},
      };
    },
    executeNonQuery(parameters, done) {
      const isWholesale = /^\s*DELETE FROM \S+\s*$/.test(text);
      const warning = Object.assign(new Error('SQL0513W  The SQL statement will modify an entire table.'), {
        sqlcode: 513,
        sqlstate: '01504',
      });
      session.run(text, parameters.map(bound)).then(({ count }) => done(isWholesale ? warning : null, count), done);
    },
    closeSync() {},
  };
}

export async function open(connectionString) {
  const keywords = Object.fromEntries(connectionString.split(';').map((pair) => pair.split(/=(.*)/s)));
  const session = await Db2Session.open(keywords);
  return {
    prepare: async (text) => statementOf(session, text),
    beginTransaction: async () => session.begin(),
    commitTransaction: () => session.end(true),
    rollbackTransaction: () => session.end(false),
    close: () => session.close(),
  };
}
