import { OraError } from './adapt.ts';
import { insertAll } from './dictionary.ts';
import { CONTENTS_COLUMNS, type Log } from './redo.ts';
import type { Session } from './session.ts';

const EXCLUSIVE = 6;

/** The PL/SQL packages and session statements that the engine calls. Anything else is an error. */
export class Packages {
  readonly locks = new Map<string, number>();
  private logs: Log[] = [];
  private isMining = false;
  private inRoot = false;
  private hasFormats = false;

  readonly views = {
    v$logmnr_logs: (): [string, unknown[][]] => [
      'thread_id, thread_sqn, status',
      this.logs.map(({ thread, sequence }) => [thread, sequence, 0]),
    ],
  };

  constructor(private readonly session: Session) {}

  async run(sql: string, values: unknown[]) {
    const text = sql.replace(/\s+/g, ' ');
    for (const [pattern, call] of this.calls) {
      const found = pattern.exec(text);
      if (found) return { count: 0, returned: await call(...found.slice(1), ...values) };
    }
    throw new OraError(6550, `not known to the stand-in: ${text}`);
  }

  requireMining(): void {
    if (!this.isMining) throw new OraError(1306, 'dbms_logmnr.start_logmnr() must be invoked first');
  }

  private readonly calls: [RegExp, (...values) => unknown][] = [
    [/^ALTER SESSION SET CONTAINER = CDB\$ROOT$/, () => void Object.assign(this, { inRoot: true, hasFormats: false })],
    [
      /^ALTER SESSION SET NLS_DATE_FORMAT = 'SYYYY-MM-DD HH24:MI:SS' /,
      () => void Object.assign(this, { hasFormats: true }),
    ],
    [/^ALTER SYSTEM KILL SESSION '(\d+),\d+,@\d+' IMMEDIATE$/, (sid) => this.kill(Number(sid))],
    [
      /^BEGIN DBMS_APPLICATION_INFO.SET_MODULE\(:1, :2\); END;$/,
      (module, action) => void Object.assign(this.session, { module, action: action?.slice(0, 32) }),
    ],
    [/^BEGIN :1 := DBMS_LOCK.REQUEST\((\d+), ([46]), 0\); END;$/, (id, mode) => this.request(id, Number(mode))],
    [/^BEGIN :1 := DBMS_LOCK.RELEASE\((\d+)\); END;$/, (id) => (this.locks.delete(id) ? 0 : 4)],
    [
      /^BEGIN DBMS_LOGMNR.ADD_LOGFILE\(:1, DBMS_LOGMNR.(NEW|ADDFILE)\); END;$/,
      (option, file) => this.addLog(option, file),
    ],
    [
      /^BEGIN DBMS_LOGMNR.START_LOGMNR\(STARTSCN => :1, ENDSCN => :2, OPTIONS => .*ONLINE_CATALOG.*\); END;$/,
      (from, to) => this.start(BigInt(from), BigInt(to)),
    ],
    [/^BEGIN DBMS_LOGMNR.END_LOGMNR; END;$/, () => void Object.assign(this, { isMining: false, logs: [] })],
  ];

  private async kill(sid: number): Promise<void> {
    const victim = [...this.session.server.sessions].find((session) => session.sid === sid);
    if (!victim) throw new OraError(30, 'User session ID does not exist.');
    victim.onKill();
    await victim.close();
  }

  private request(id: string, mode: number): number {
    if (this.locks.has(id)) return 4;
    const held = [...this.session.server.sessions].flatMap(({ packages }) => packages.locks.get(id) ?? []);
    if (held.some((other) => other === EXCLUSIVE || mode === EXCLUSIVE)) return 1;
    this.locks.set(id, mode);
    return 0;
  }

  private addLog(option: string, file: string): void {
    const { server } = this.session;
    if (server.container && !this.inRoot)
      throw new OraError(65040, 'operation not allowed from within a pluggable database');
    server.beforeAddingLog?.();
    const log = server.redo.open(file);
    if (option === 'NEW') this.logs = [];
    if (this.logs.includes(log)) throw new OraError(1289, 'cannot add duplicate logfile');
    this.logs.push(log);
  }

  private async start(from: bigint, to: bigint): Promise<void> {
    const { h2, server } = this.session;
    if (!this.hasFormats) throw new OraError(1861, 'the session has no date format for LogMiner to use');
    await h2.execute(`CREATE LOCAL TEMPORARY TABLE IF NOT EXISTS v$logmnr_contents (${CONTENTS_COLUMNS})`);
    await h2.execute('TRUNCATE TABLE v$logmnr_contents');
    await insertAll(h2, 'v$logmnr_contents', server.redo.mine(this.logs, from, to, server.container));
    await h2.execute('COMMIT');
    this.isMining = true;
  }
}
