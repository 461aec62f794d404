import sql, { raw } from 'sql-template-tag';
import type { Table, TableName } from '../../model/table.ts';
import { pause } from '../../runtime/scope.ts';
import { KeyRangeReader } from '../common/key-range-reader.ts';
import { hasState } from '../engine.ts';
import type { Snapshot, SnapshotReader } from '../snapshot.ts';
import type { OracleConnection } from './connection.ts';
import type { OracleDatabase } from './database.ts';
import { qualified } from './dialect.ts';
import { DEFINITION_CHANGED } from './errors.ts';
import { bind, readSelected, selectList } from './expressions.ts';
import { currentScn, positionAfter, type Scn } from './scn.ts';
import { isLob } from './types.ts';

const RETRY_MS = 500;
/** A page holds its LOBs whole. */
const LOB_PAGE_ROWS = 16;
const USUAL_ROW_BYTES = 200;

export const asOf = (table: TableName, scn: Scn) => `${qualified(table)} AS OF SCN ${scn}`;

/** Flashback queries need no transaction and hold no locks: they last as long as the database keeps its undo. */
export async function openSnapshot(
  db: OracleDatabase,
  tables: Table[],
  count: number,
  signal: AbortSignal,
): Promise<Snapshot> {
  const connections: OracleConnection[] = [];
  const close = async () => void (await Promise.all(connections.splice(0).map((connection) => connection.close())));
  try {
    while (connections.length < count) connections.push(await db.another());
    const scn = await readableScn(connections[0]!, tables, signal);
    return { position: positionAfter(scn), readers: connections.map((connection) => readerOn(connection, scn)), close };
  } catch (error) {
    await close();
    throw error;
  }
}

/** Oracle refuses a flashback query for a few seconds after DDL, such as that of setup itself. */
async function readableScn(connection: OracleConnection, tables: Table[], signal: AbortSignal): Promise<Scn> {
  for (; ; await pause(RETRY_MS, signal)) {
    signal.throwIfAborted();
    const scn = await currentScn(connection);
    try {
      for (const table of tables) await connection.query(raw(`SELECT 1 FROM ${asOf(table, scn)} WHERE ROWNUM = 1`));
      return scn;
    } catch (error) {
      if (!hasState(error, DEFINITION_CHANGED)) throw error;
    }
  }
}

/** With no SCN, it reads what is committed at the time. */
export function readerOn(connection: OracleConnection, scn?: Scn): SnapshotReader {
  return new KeyRangeReader({
    dialect: connection.dialect,
    from: (table) => (scn === undefined ? qualified(table) : asOf(table, scn)),
    bind,
    async estimate({ schema, name }) {
      const [row] = await connection.query(
        sql`SELECT num_rows, avg_row_len FROM all_tables WHERE owner = ${schema} AND table_name = ${name}`,
      );
      const rows = Number(row?.num_rows ?? 0);
      return { rows, bytes: (rows + 1) * (Number(row?.avg_row_len) || USUAL_ROW_BYTES) };
    },
    async *select(columns, rest) {
      const statement = sql`SELECT ${raw(selectList(columns))} ${rest}`;
      for await (const page of connection.stream<unknown[]>(statement, columns.some(isLob) ? LOB_PAGE_ROWS : undefined))
        yield page.map((items) => readSelected(columns, items));
    },
  });
}
