import sql, { raw } from 'sql-template-tag';
import { DatabaseError } from '../engine.ts';
import type { OracleConnection } from './connection.ts';
import type { OracleDatabase } from './database.ts';
import { literal } from './dialect.ts';
import { LOG_UNAVAILABLE } from './errors.ts';
import type { Pass } from './redo-logs.ts';
import type { Scn } from './scn.ts';

/** Values of V$LOGMNR_CONTENTS.OPERATION_CODE. */
export const CODES = {
  insert: 1,
  delete: 2,
  update: 3,
  ddl: 5,
  start: 6,
  commit: 7,
  selectLob: 9,
  missingScn: 34,
  rollback: 36,
  unsupported: 255,
} as const;

const TABLE_CODES = [CODES.insert, CODES.delete, CODES.update, CODES.ddl, CODES.selectLob, CODES.unsupported];
const LONGEST_LIST = 1000;

export interface MinedRow {
  scn: Scn;
  code: number;
  /** In lower-case hexadecimal. */
  xid: string;
  objectId: string | null;
  schema: string | null;
  name: string | null;
  rowId: string;
  /** It reverses an earlier change of a transaction that goes on. */
  isUndo: boolean;
  /** The database's clock, for a commit. */
  time: string | null;
  /** Known only where mining began before the transaction did. */
  user: string | null;
  /** Whole, however many rows LogMiner cut it into. */
  sql: string;
}

/** The tables to mine. Those in `named` are also found by name, as the rows of their partitions may need. */
export interface MiningFilter {
  ids: string[];
  named: { schema: string; name: string }[];
}

type Cell = string | null;
type Cells = [string, string, string, Cell, Cell, Cell, Cell, Cell, Cell, Cell, Cell, Cell];

/** A session of LogMiner's own. */
export class Miner {
  private constructor(
    readonly connection: OracleConnection,
    private readonly container: string | undefined,
  ) {}

  /** A pluggable database's redo can be read only from the root. */
  static async open(db: OracleDatabase): Promise<Miner> {
    const connection = await db.another();
    try {
      const { pluggable } = connection.server;
      if (pluggable) {
        await connection.execute(sql`ALTER SESSION SET CONTAINER = CDB$ROOT`);
        await connection.configure();
      }
      return new Miner(connection, pluggable);
    } catch (error) {
      await connection.close();
      throw error;
    }
  }

  async start({ logs, after, upTo }: Pass): Promise<void> {
    const { connection } = this;
    for (const [i, { file }] of logs.entries()) {
      const option = raw(i === 0 ? 'DBMS_LOGMNR.NEW' : 'DBMS_LOGMNR.ADDFILE');
      await connection.execute(sql`BEGIN DBMS_LOGMNR.ADD_LOGFILE(${file}, ${option}); END;`);
    }
    await connection.execute(sql`BEGIN DBMS_LOGMNR.START_LOGMNR(STARTSCN => ${after + 1n}, ENDSCN => ${upTo},
      OPTIONS => DBMS_LOGMNR.DICT_FROM_ONLINE_CATALOG + DBMS_LOGMNR.NO_ROWID_IN_STMT); END;`);
    // An online log's file may have been reused since it was listed, and LogMiner would not mind.
    const added = await connection.query(sql`SELECT thread_id, thread_sqn FROM v$logmnr_logs WHERE status <> 4`);
    const held = new Set(added.map((row) => `${row.thread_id} ${row.thread_sqn}`));
    if (logs.some(({ thread, sequence }) => !held.has(`${thread} ${sequence}`)))
      throw new DatabaseError('A redo log was reused before it could be read.', LOG_UNAVAILABLE, true);
  }

  /** In the order of the log, some at a time. */
  async *rows({ after, upTo }: Pass, filter: MiningFilter): AsyncGenerator<MinedRow[]> {
    const pages = this.connection.stream<Cells>(sql`
      SELECT scn, operation_code, RAWTOHEX(xid), data_obj#, seg_owner, table_name, row_id, "ROLLBACK", csf,
             CASE WHEN operation_code = ${raw(String(CODES.commit))} THEN TO_CHAR("TIMESTAMP", 'YYYY-MM-DD HH24:MI:SS') END,
             username, sql_redo
        FROM v$logmnr_contents WHERE scn > ${after} AND scn <= ${upTo} AND (${raw(this.condition(filter))})`);
    let unfinished: MinedRow | undefined;
    for await (const page of pages) {
      const rows: MinedRow[] = [];
      for (const [scn, code, xid, objectId, schema, name, rowId, undo, continues, time, user, text] of page) {
        const row = unfinished ?? {
          scn: BigInt(scn),
          code: Number(code),
          xid: xid?.toLowerCase(),
          objectId: objectId === '0' ? null : objectId,
          schema,
          name,
          rowId: rowId ?? '',
          isUndo: undo === '1',
          time,
          user: user === 'UNKNOWN' ? null : user,
          sql: '',
        };
        row.sql += text ?? '';
        unfinished = continues === '1' ? row : undefined;
        if (!unfinished) rows.push(row);
      }
      yield rows;
    }
    if (unfinished) throw new DatabaseError('LogMiner ended in the middle of a change.', LOG_UNAVAILABLE, true);
  }

  /** Gives back the server's memory, which grows for as long as a session lasts. */
  async end(): Promise<void> {
    await this.connection.execute(sql`BEGIN DBMS_LOGMNR.END_LOGMNR; END;`);
  }

  private condition({ ids, named }: MiningFilter): string {
    const tables = named.map(
      ({ schema, name }) => `(seg_owner = ${literal(schema)} AND table_name = ${literal(name)})`,
    );
    for (let at = 0; at < ids.length; at += LONGEST_LIST)
      tables.push(
        `data_obj# IN (${ids
          .slice(at, at + LONGEST_LIST)
          .map(BigInt)
          .join(', ')})`,
      );
    tables.push(`(operation_code = ${CODES.ddl} AND NVL(data_obj#, 0) = 0)`);
    const wanted = `operation_code IN (${CODES.start}, ${CODES.commit}, ${CODES.rollback})
      OR (operation_code IN (${TABLE_CODES.join(', ')}) AND (${tables.join(' OR ')}))`;
    // Object and transaction ids repeat from one container to the next.
    const own = this.container ? `src_con_name = ${literal(this.container)} AND (${wanted})` : wanted;
    return `operation_code = ${CODES.missingScn} OR (${own})`;
  }
}
