import { createHash } from 'node:crypto';
import sql, { type Sql } from 'sql-template-tag';
import type { TableName } from '../../model/table.ts';
import type { SqlRow, SqlSession } from '../engine.ts';
import { qualified } from './dialect.ts';

// LOAD, ATTACH and DETACH move rows that Capture never sees. Each leaves a trace elsewhere, so a claim keeps a stamp
// of those traces as they were when it began: a digest of the table's last load, and one of its partitions.

const NONE = '-';
const STAMP = /^load:(\S+) partitions:(\S+)$/;

/** Returns a function that gives any table's present stamp. */
export async function readStamps(session: SqlSession): Promise<(table: TableName) => string> {
  const digests = async (query: Sql) => {
    const found = new Map<string, SqlRow[]>();
    for (const { of_schema, of_name, ...facts } of await session.query(query)) {
      const key = qualified({ schema: of_schema!, name: of_name! });
      if (!found.get(key)?.push(facts)) found.set(key, [facts]);
    }
    return (table: TableName) => {
      const rows = found.get(qualified(table));
      return rows ? createHash('sha256').update(JSON.stringify(rows)).digest('hex').slice(0, 16) : NONE;
    };
  };
  // The end is there for a load that was still running.
  const load = await digests(sql`
    SELECT RTRIM(TABSCHEMA) AS of_schema, RTRIM(TABNAME) AS of_name, MAX(START_TIME) AS started, MAX(END_TIME) AS ended,
           MAX(EID) AS entry
      FROM SYSIBMADM.DB_HISTORY WHERE OPERATION = 'L' AND TABNAME IS NOT NULL GROUP BY TABSCHEMA, TABNAME`);
  // A partition that takes another's place may get its name and id, but not its object, which is a table by then.
  const partitions = await digests(sql`
    SELECT RTRIM(p.TABSCHEMA) AS of_schema, p.TABNAME AS of_name, p.DATAPARTITIONID, p.TBSPACEID, p.PARTITIONOBJECTID,
           p.LOWVALUE, p.HIGHVALUE
      FROM SYSCAT.DATAPARTITIONS p
     WHERE COALESCE(p.STATUS, '') NOT IN ('D', 'I', 'L') AND EXISTS (
       SELECT 1 FROM SYSCAT.DATAPARTITIONEXPRESSION e WHERE e.TABSCHEMA = p.TABSCHEMA AND e.TABNAME = p.TABNAME)
     ORDER BY 1, 2, 3`);
  return (table) => `load:${load(table)} partitions:${partitions(table)}`;
}

/** What has moved a table's rows between two stamps, if anything has. */
export function uncapturedBetween(earlier: string, present: string): string | undefined {
  const [isStamp, load, partitions] = STAMP.exec(earlier) ?? [];
  const [, lastLoad, presentPartitions] = STAMP.exec(present)!;
  if (!isStamp) return undefined;
  // The history may have been pruned.
  if (lastLoad !== load && lastLoad !== NONE)
    return "LOAD has run on the table, which Db2's Capture program does not see";
  if (presentPartitions !== partitions)
    return "a partition was added, attached or detached, which Db2's Capture program does not see";
  return undefined;
}
