import { once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import pLimit from 'p-limit';
import type { H2Connection } from '../h2/client.js';
import { H2Server } from '../h2/server.ts';
import { FUNCTIONS, OraError, toOraError } from './adapt.ts';
import { Dictionary } from './dictionary.ts';
import { onMessages, send } from './line.js';
import { bare, INCARNATION, Redo } from './redo.ts';
import { Session } from './session.ts';

const PASSWORD = 's3cret#word';
const SETTINGS = 'MODE=Oracle;DEFAULT_NULL_ORDERING=HIGH';
const ANY_TABLE = ['CREATE', 'ALTER', 'DROP', 'SELECT', 'INSERT', 'UPDATE', 'DELETE', 'FLASHBACK'].map(
  (verb) => `${verb} ANY TABLE`,
);
const OTHERS = [
  'CREATE TABLE',
  'CREATE SEQUENCE',
  'CREATE USER',
  'CREATE ANY INDEX',
  'CREATE ANY SEQUENCE',
  'SELECT ANY SEQUENCE',
];
const MINING = ['LOGMINING', 'SET CONTAINER', 'SELECT_CATALOG_ROLE', 'EXECUTE_CATALOG_ROLE'];

export const startH2 = () => H2Server.start([new URL('OracleStandIn.java', import.meta.url)]);

let databases = 0;

/** One Oracle database, played by H2 and by this process. docs/oracle.md says what it cannot show. */
export class OracleStandIn {
  readonly user = 'SHOP';
  readonly env = { NODE_OPTIONS: `--import=${new URL('driver.js', import.meta.url)}` };
  readonly sessions = new Set<Session>();
  readonly dictionary: Dictionary;
  readonly copies = new Set<string>();
  /** For commits, DDL and the system connection. */
  readonly inTurn = pLimit(1);

  // What a test may change.
  readonly privileges = new Set([...ANY_TABLE, ...OTHERS, ...MINING]);
  readonly settings = { logMode: 'ARCHIVELOG', supplemental: 'YES', encoding: 'AL32UTF8', incarnation: INCARNATION };
  oldestUndo = 0n;
  beforeAddingLog?: () => void;

  private readonly listener = createServer({ noDelay: true }, (socket) => this.serve(socket));
  private sids = 0;
  private transactions = 0;

  private constructor(
    private readonly h2Server: H2Server,
    private readonly name: string,
    readonly h2: H2Connection,
    readonly redo: Redo,
    /** The pluggable database's name, if it is one. */
    readonly container: string | undefined,
  ) {
    this.dictionary = new Dictionary(h2, this.user);
  }

  static async create(
    h2Server: H2Server,
    { threads = 1, container = undefined as string } = {},
  ): Promise<OracleStandIn> {
    const name = `oracle${++databases}`;
    const h2 = await h2Server.createDatabase(name, SETTINGS);
    const server = new OracleStandIn(h2Server, name, h2, new Redo(threads), container);
    for (const schema of [server.user, 'FLASHBACK']) await h2.execute(`CREATE SCHEMA ${schema}`);
    for (const [alias, method] of Object.entries(FUNCTIONS))
      await h2.execute(`CREATE ALIAS ${alias} FOR 'OracleStandIn.${method}'`);
    await server.dictionary.create();
    await once(server.listener.listen(0, '127.0.0.1'), 'listening');
    return server;
  }

  get url(): string {
    return `oracle://shop:${encodeURIComponent(PASSWORD)}@127.0.0.1:${this.listener.address().port}/${this.name}`;
  }

  /** Sessions go to the threads in turn, unless one is named. */
  async connect({ strict = false, thread = 1 + (this.sids % this.redo.threads) } = {}): Promise<Session> {
    const sid = ++this.sids;
    const session = new Session(this, await this.h2Server.connect(this.name), sid, thread, strict);
    await session.h2.execute(
      `SET SCHEMA ${this.user}; SET SCHEMA_SEARCH_PATH PUBLIC; SET NON_KEYWORDS VALUE, KEY; SET AUTOCOMMIT OFF`,
    );
    this.sessions.add(session);
    return session;
  }

  /** They all get one SCN. */
  commitTogether(sessions: Session[]): Promise<void> {
    return this.inTurn(async () => {
      for (const { h2 } of sessions) await h2.execute('COMMIT');
      const writing = sessions.filter(({ transaction }) => transaction);
      if (writing.length === 0) return;
      this.redo.advance();
      for (const session of writing) {
        for (const { table, before, after } of session.transaction.changes)
          table.history.push({ scn: this.redo.scn, before, after });
        session.log({ text: bare(7, 'commit;') });
        session.transaction = undefined;
      }
      this.redo.advance();
    });
  }

  /** An undo segment and slot, then a sequence number. Ids do not rise with time. */
  nextXid(): string {
    const bytes = Buffer.alloc(8);
    const count = ++this.transactions;
    bytes.writeUInt16LE(1 + ((count * 7) % 10), 0);
    bytes.writeUInt16LE(count % 3400, 2);
    bytes.writeUInt32LE(count, 4);
    return bytes.toString('hex');
  }

  get views(): Record<string, () => [string, unknown[][]]> {
    const { settings } = this;
    const sessions = [...this.sessions];
    return {
      ...this.redo.views,
      v$database: () => [
        'current_scn, resetlogs_change#, log_mode, database_role, force_logging, supplemental_log_data_min, supplemental_log_data_all',
        [[this.redo.advance(), settings.incarnation, settings.logMode, 'PRIMARY', 'NO', settings.supplemental, 'NO']],
      ],
      gv$transaction: () => [
        'start_scn',
        sessions.flatMap(({ transaction }) => (transaction ? [[transaction.start]] : [])),
      ],
      gv$session: () => [
        'sid, serial#, inst_id, username, module, action, status, last_call_et',
        sessions.map(({ sid, thread, module, action, idleSince }) => [
          ...[sid, 1, thread, this.user, module, action, idleSince ? 'INACTIVE' : 'ACTIVE'],
          idleSince ? Math.floor((Date.now() - idleSince) / 1000) : 0,
        ]),
      ],
    };
  }

  /** Fills in what a statement asks about its own session. */
  describeSession(sql: string): string {
    const { user, name, container, settings, privileges } = this;
    const context = {
      SESSION_USER: user,
      CON_ID: container ? 3 : 0,
      CON_NAME: container ?? name,
      DBID: this.listener.address().port,
      DB_UNIQUE_NAME: name,
    };
    const list = (column: string, wanted: (privilege: string) => boolean) =>
      `(VALUES ${['NONE', ...[...privileges].filter(wanted)].map((privilege) => `'${privilege}'`)}) v(${column})`;
    return sql
      .replace(/SYS_CONTEXT\('USERENV', '(\w+)'\)/g, (_, key) => `'${context[key]}'`)
      .replace('nls_database_parameters', `(VALUES ('NLS_CHARACTERSET', '${settings.encoding}')) v(parameter, value)`)
      .replace('user_users', "(VALUES 'USERS') v(default_tablespace)")
      .replaceAll(
        'session_privs',
        list('privilege', (privilege) => !privilege.endsWith('ROLE')),
      )
      .replaceAll(
        'session_roles',
        list('role', (privilege) => privilege.endsWith('ROLE')),
      );
  }

  lobColumnsIn(sql: string): string[] {
    return [...this.dictionary.tables.values()]
      .filter(({ name }) => sql.includes(`"${name}"`))
      .flatMap(({ columns }) => columns.filter(({ name }) => name.endsWith('LOB')).map(({ column }) => column));
  }

  async drop(): Promise<void> {
    this.listener.close();
    for (const session of this.sessions) session.onKill();
    await this.h2.execute('SHUTDOWN IMMEDIATELY').catch(() => {});
    await Promise.all([this.h2, ...this.sessions].map((connection) => connection.close()));
  }

  private serve(socket: Socket): void {
    let session: Session;
    let call = Promise.resolve();
    const login = async (user: string, password: string) => {
      if (user.toUpperCase() !== this.user || password !== PASSWORD)
        throw new OraError(1017, 'invalid username/password; logon denied');
      session = Object.assign(await this.connect({ strict: true }), { onKill: () => socket.destroy() });
      return '19.21.0.0.0';
    };
    const answer = async ([method, ...values]) => {
      if (session) session.idleSince = undefined;
      try {
        send(socket, { result: await (method === 'login' ? login(...values) : session[method](...values)) });
      } catch (error) {
        const { errorNum, message } = toOraError(error);
        send(socket, { error: { errorNum, message } });
      }
      if (session) session.idleSince = Date.now();
    };
    onMessages(socket, (request) => {
      call = answer(request);
    });
    // A commit that has begun is finished, whatever becomes of the client.
    socket.on('error', () => {}).on('close', () => call.then(() => session?.close()));
  }
}
