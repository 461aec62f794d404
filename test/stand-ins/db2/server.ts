import { readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { uniqueName } from '../../support/database.ts';
import { H2Server } from '../h2/server.ts';
import { Db2TestDatabase } from './database.ts';
import * as driver from './modules/ibm_db.js';
import { PASSWORD } from './session.js';

const CAPTURE_MS = 40;

const beside = (name: string) => new URL(name, import.meta.url);
const statementsOf = (name: string) =>
  readFileSync(beside(name), 'utf8')
    .replace(/^--.*\n/, '')
    .split(';\n')
    .filter((statement) => statement.trim());

export type StandInDatabase = Db2TestDatabase & { capture: { paused: boolean } };

/** H2 playing Db2, with a Capture program for each database. */
export class Db2StandIn {
  private constructor(private readonly h2: H2Server) {}

  static async start(): Promise<Db2StandIn> {
    return new Db2StandIn(
      await H2Server.start(['Db2Functions', 'Db2Log', 'Db2Capture'].map((name) => beside(`${name}.java`))),
    );
  }

  async create({ withCapture = true } = {}): Promise<StandInDatabase> {
    const name = uniqueName('db2');
    const own = await this.h2.createDatabase(name, 'MODE=DB2;OPTIMIZE_REUSE_RESULTS=FALSE;QUERY_CACHE_SIZE=64');
    for (const statement of statementsOf('system.sql')) await own.execute(statement);
    const url = `db2://db2inst1:${encodeURIComponent(PASSWORD)}@127.0.0.1:${this.h2.port}/${name}`;
    const capture = { paused: !withCapture };
    let dropped = false;
    const dispose = async () => {
      dropped = true;
      await capturing;
      // It fails for having closed the database.
      await own.execute('SHUTDOWN').catch(() => {});
      await own.close();
    };
    const env = { NODE_PATH: fileURLToPath(beside('modules')) };
    const database = new Db2TestDatabase(await Db2TestDatabase.connect(driver, url), url, 'DB2INST1', env, dispose);
    if (withCapture) await database.define(...statementsOf('capture-tables.sql'));
    const capturing = (async () => {
      for (; !dropped; await setTimeout(CAPTURE_MS)) if (!capture.paused) await own.execute('CALL STANDIN.CAPTURE()');
    })();
    return Object.assign(database, { capture });
  }

  stop(): Promise<void> {
    return this.h2.stop();
  }
}
