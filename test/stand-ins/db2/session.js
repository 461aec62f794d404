import { H2Connection } from '../h2/client.js';
import { define, isDefinition } from './catalog.js';
import { toH2 } from './sql.js';

export const PASSWORD = 'pass/word';

/** Db2's SQLCODE and SQLSTATE for H2's error codes. */
const ERRORS = {
  22001: [-302, '22001'],
  22003: [-413, '22003'],
  22004: [-413, '22003'],
  22007: [-181, '22007'],
  22018: [-420, '22018'],
  23502: [-407, '23502'],
  23503: [-532, '23504'],
  23505: [-803, '23505'],
  23506: [-530, '23503'],
  23513: [-545, '23513'],
  40001: [-911, '40001'],
  42101: [-601, '42710'],
  42102: [-204, '42704'],
  42111: [-601, '42710'],
  42122: [-206, '42703'],
  50200: [-911, '40001'],
  90067: [-30081, '08001'],
  90078: [-601, '42710'],
  90098: [-1224, '55032'],
  90107: [-478, '42893'],
  90121: [-1224, '55032'],
  90007: [-1224, '55032'],
};

function db2Error(sqlcode, sqlstate, text) {
  const message = `[IBM][CLI Driver][DB2/LINUXX8664] SQL${String(-sqlcode).padStart(4, '0')}N  ${text}  SQLSTATE=${sqlstate}\n`;
  return Object.assign(new Error(message), { sqlcode, sqlstate });
}

function rethrow(error) {
  const [sqlcode, sqlstate] = ERRORS[error.code] ?? [-104, '42601'];
  // Db2 names no value in these, where H2 does.
  const text = sqlstate.startsWith('23') ? 'A constraint would be violated.' : error.message.slice(0, 1500);
  throw db2Error(sqlcode, sqlstate, text);
}

/** A connection to Db2, played by a session of H2. */
export class Db2Session {
  #inTransaction = false;
  #wrote = false;

  constructor(h2, user) {
    this.h2 = h2;
    this.user = user;
  }

  static async open({ PORT, DATABASE, UID, PWD }) {
    if (PWD !== PASSWORD) throw db2Error(-30082, '08001', 'Security processing failed with reason "24".');
    const h2 = await H2Connection.open(Number(PORT), DATABASE).catch(rethrow);
    await Promise.all([h2.execute('SET AUTOCOMMIT OFF'), h2.execute('SET SCHEMA DB2INST1')]);
    return new Db2Session(h2, UID.toUpperCase());
  }

  begin() {
    this.#inTransaction = true;
  }

  async end(commit) {
    const stamp = commit && this.#wrote ? [this.h2.execute('CALL STANDIN.STAMP()')] : [];
    this.#inTransaction = this.#wrote = false;
    await Promise.all([...stamp, this.h2.execute(commit ? 'COMMIT' : 'ROLLBACK')]).catch(rethrow);
  }

  async run(text, parameters) {
    const isPlainQuery = /^\s*(SELECT|WITH)/i.test(text) && !text.includes('KEEP UPDATE LOCKS');
    this.#wrote ||= !isPlainQuery;
    try {
      const result = await this.#perform(text.trim(), parameters).catch(rethrow);
      if (!this.#inTransaction && !isPlainQuery) await this.end(true);
      return result;
    } catch (error) {
      if (!this.#inTransaction || error.sqlcode === -911) await this.h2.execute('ROLLBACK').catch(() => {});
      throw error;
    }
  }

  close() {
    return this.h2.close();
  }

  async #perform(text, parameters) {
    const { h2 } = this;
    if (/^(SET CURRENT|LOCK TABLE)/.test(text) || /ADMIN_CMD\('REORG/.test(text)) return { count: 0 };
    if (text.includes('WLM_SET_CLIENT_INFO'))
      return h2.execute('MERGE INTO STANDIN.CLIENTS VALUES (SESSION_ID(), ?, ?, ?)', [this.user, ...parameters]);
    if (text.includes('ADMIN_CMD')) {
      const [, handles] = /^FORCE APPLICATION \((.*)\)$/.exec(parameters[0]);
      for (const handle of handles.split(',')) await h2.execute(`CALL ABORT_SESSION(${handle})`);
      return { count: 0 };
    }
    if (!isDefinition(text)) return h2.execute(toH2(text, this.user), parameters);
    // H2 is about to commit.
    await h2.execute('CALL STANDIN.STAMP()');
    await define(h2, text);
    return { count: 0 };
  }
}
