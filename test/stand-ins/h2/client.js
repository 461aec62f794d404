// Plain JavaScript, because the stand-ins load it into the built executable.
import { once } from 'node:events';
import { connect } from 'node:net';

const [NULL, TEXT, BYTES, LIST] = [0, 1, 2, 3];

/** H2's own code for a broken connection. */
export const CONNECTION_BROKEN = 90067;

export class H2Error extends Error {
  /** `code` is one of `org.h2.api.ErrorCode`. */
  constructor(code, sqlState, message) {
    super(message);
    this.code = Number(code);
    this.sqlState = sqlState;
  }
}

function encode(value, parts) {
  const head = Buffer.alloc(5);
  parts.push(head);
  if (value === null || value === undefined) return parts;
  const isList = Array.isArray(value);
  const body = isList || value instanceof Uint8Array ? value : Buffer.from(String(value));
  head[0] = isList ? LIST : body === value ? BYTES : TEXT;
  head.writeInt32BE(body.length, 1);
  if (isList) for (const item of value) encode(item, parts);
  else parts.push(body);
  return parts;
}

function decode(bytes, cursor) {
  const tag = bytes[cursor.at];
  const size = bytes.readInt32BE(cursor.at + 1);
  cursor.at += 5;
  if (tag === NULL) return null;
  if (tag === LIST) return Array.from({ length: size }, () => decode(bytes, cursor));
  const body = bytes.subarray(cursor.at, cursor.at + size);
  cursor.at += size;
  return tag === TEXT ? body.toString() : body;
}

/**
 * One H2 session. Calls run in the order they were made. It commits each statement until `SET AUTOCOMMIT OFF`; use
 * SQL for COMMIT, ROLLBACK and savepoints. Parameters and values are text, Buffers or null.
 */
export class H2Connection {
  #socket;
  #waiting = [];
  #chunks = [];
  #received = 0;

  /** Joins a database that `H2Server.createDatabase` made. */
  static open(port, database) {
    return H2Connection.openUrl(port, `jdbc:h2:mem:${database};IFEXISTS=TRUE`);
  }

  static async openUrl(port, url) {
    const connection = new H2Connection(connect({ port, host: '127.0.0.1', noDelay: true }));
    try {
      await connection.#call(['open', url]);
      return connection;
    } catch (error) {
      await connection.close();
      throw error;
    }
  }

  constructor(socket) {
    this.#socket = socket;
    socket.on('data', (chunk) => this.#receive(chunk));
    socket.on('error', () => {});
    socket.on('close', () => {
      for (const { reject } of this.#waiting.splice(0)) reject(broken());
    });
  }

  /** `count` is of the rows changed or returned. `columns` is undefined unless it was a query. */
  async execute(sql, parameters = []) {
    const [count, columns, rows] = await this.#call(['execute', sql, parameters]);
    return { count: Number(count), columns: columns?.map(([name, type]) => ({ name, type })), rows };
  }

  /** The rows as objects, with names in lower case. */
  async query(sql, parameters) {
    const { columns, rows } = await this.execute(sql, parameters);
    return rows.map((row) => Object.fromEntries(columns.map(({ name }, i) => [name.toLowerCase(), row[i]])));
  }

  /** For each set of parameters, its update count or its H2Error. Ends at the first error unless told to go on. */
  async batch(sql, parameterSets, { goOn = false } = {}) {
    const [outcomes] = await this.#call(['batch', sql, parameterSets, goOn ? 'yes' : null]);
    return outcomes.map((outcome) => (Array.isArray(outcome) ? new H2Error(...outcome.slice(1)) : Number(outcome)));
  }

  /** Rolls back, and returns once the session has ended. A running statement is abandoned. */
  async close() {
    if (this.#socket.closed) return;
    const closed = once(this.#socket, 'close').catch(() => {});
    if (this.#waiting.length > 0) this.#socket.destroy();
    else this.#socket.end();
    await closed;
  }

  async #call(request) {
    if (!this.#socket.writable) throw broken();
    const frame = Buffer.concat(encode(request, [Buffer.alloc(4)]));
    frame.writeInt32BE(frame.length - 4);
    this.#socket.write(frame);
    const [status, ...rest] = await new Promise((resolve, reject) => this.#waiting.push({ resolve, reject }));
    if (status === 'error') throw new H2Error(...rest);
    return rest;
  }

  #receive(chunk) {
    this.#chunks.push(chunk);
    this.#received += chunk.length;
    while (this.#received >= 4) {
      const size = 4 + Buffer.concat(this.#chunks.slice(0, 4), 4).readInt32BE();
      if (this.#received < size) return;
      const bytes = Buffer.concat(this.#chunks);
      this.#received -= size;
      this.#chunks = this.#received > 0 ? [bytes.subarray(size)] : [];
      this.#waiting.shift().resolve(decode(bytes, { at: 4 }));
    }
  }
}

const broken = () => new H2Error(CONNECTION_BROKEN, '08006', 'The connection to H2 is closed.');
