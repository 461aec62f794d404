// Loaded with --import. The real driver runs, with its checks of binds and its conversions, down to its network layer,
// which this replaces with a line to `OracleStandIn`.
import { createRequire } from 'node:module';
import { connect } from 'node:net';
import { onMessages, send } from './line.js';

const require = createRequire(import.meta.url);
const oracledb = require('oracledb');
require('oracledb/lib/thin');
const impl = require('oracledb/lib/impl');
const BaseConnection = require('oracledb/lib/impl/connection.js');
const BaseResultSet = require('oracledb/lib/impl/resultset.js');

const closed = () => Object.assign(new Error('NJS-500: connection was closed or broken'), { code: 'NJS-500' });

class ResultSet extends BaseResultSet {
  constructor(options, columns, rows) {
    super();
    this._setup(
      options,
      columns.map(({ name, type }) => ({ name, dbType: oracledb[`DB_TYPE_${type}`] })),
    );
    // As the driver does, it reads a time with no zone in this process's.
    const times = columns.flatMap(({ type }, i) => (type === 'TIMESTAMP' ? [i] : []));
    for (const row of rows) for (const i of times) row[i] &&= new Date(row[i].replace(' ', 'T'));
    this.rows = rows;
  }

  getRows(count) {
    return this.rows.splice(0, count);
  }

  close() {}
}

class Connection extends BaseConnection {
  async connect({ connectString, user, password }) {
    const { hostname, port } = new URL(connectString);
    if (hostname !== '127.0.0.1') throw new Error('The stand-in is on loopback.');
    this.socket = connect({ host: hostname, port, noDelay: true });
    this.socket.on('error', () => {}).on('close', () => this.pending?.reject(closed()));
    onMessages(this.socket, (message) => this.pending.resolve(message));
    this.version = await this.call('login', user, password);
  }

  async execute(sql, count, binds, options, isMany) {
    const inputs = binds.filter(({ dir }) => dir !== oracledb.BIND_OUT);
    const rows = Array.from({ length: count }, (_, i) => inputs.map(({ values }) => values[i] ?? null));
    const types = inputs.map(({ type }) => type.name.replace('DB_TYPE_', ''));
    const result = await this.call('execute', { sql, types, rows, isMany, autoCommit: options.autoCommit });
    if (result.columns) return { resultSet: new ResultSet(options, result.columns, result.rows) };
    return inputs.length < binds.length ? { outBinds: [result.returned] } : { rowsAffected: result.count };
  }

  commit() {
    return this.call('commit');
  }

  rollback() {
    return this.call('rollback');
  }

  breakExecution() {
    this.socket.destroy();
  }

  async close() {
    await this.call('close').finally(() => this.socket.destroy());
  }

  getOracleServerVersionString() {
    return this.version;
  }

  async call(...request) {
    if (!this.socket.writable) throw closed();
    send(this.socket, request);
    const { result, error } = await new Promise((resolve, reject) => {
      this.pending = { resolve, reject };
    });
    if (error) throw Object.assign(new Error(error.message), { errorNum: error.errorNum });
    return result;
  }
}

impl.ConnectionImpl = Connection;
