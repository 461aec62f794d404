import sql from 'sql-template-tag';
import { type Position, START } from '../../model/position.ts';
import { formatTableName, sameName, type TableName } from '../../model/table.ts';
import { type CaptureProgram, OURS, positionOf } from './capture-program.ts';
import { type Db2Column, type Db2Table, describeTables, tableId } from './catalog.ts';
import { isLob } from './types.ts';

/** Stands for the marker table's id, which is not known yet when its registration is planned. */
export const MARKERS_ID = 'markers';

/** A reader's claim on a table's changes: a row of IBMSNAP_PRUNCNTL. */
export interface Claim {
  /** The reader's id. Undefined for another program's claim. */
  reader?: string;
  tableId: string;
  /** The reader needs what lies after this. Undefined until Capture has started the table, and once it has lost it. */
  after?: Position;
  /** From `readStamps`, when the reader's copies were last known to be whole. */
  stamp: string;
}

/** A table whose changes Capture copies into a change-data table. There is one at most for each source table. */
export interface Registration {
  source: TableName;
  /** Undefined if no table has that name any more. */
  sourceId?: string;
  changes: TableName;
  /** Changes whenever either table's layout does. */
  version: string;
  /** In front of the names of the columns that hold old values. */
  prefix?: string;
  /** Each update is there as one row, whoever made it. */
  hasEveryUpdate: boolean;
  isOurs: boolean;
  hasChangeTable: boolean;
  /** Capture is at work on it. */
  isRunning: boolean;
  /** And Db2 logs what it needs for that. */
  isActive: boolean;
  stateInfo: string;
  /** Changes up to here may be gone. */
  oldest: Position;
  newest: Position;
  claims: Claim[];
}

export async function readRegistrations(capture: CaptureProgram): Promise<Registration[]> {
  const rows = await capture.session.query(sql`
    SELECT RTRIM(r.SOURCE_OWNER) AS source_owner, RTRIM(r.SOURCE_TABLE) AS source_table, RTRIM(r.CD_OWNER) AS cd_owner,
           RTRIM(r.CD_TABLE) AS cd_table, r.BEFORE_IMG_PREFIX, r.CHG_UPD_TO_DEL_INS, r.RECAPTURE,
           RTRIM(r.DESCRIPTION) AS description, r.STATE, r.STATE_INFO, r.CD_OLD_SYNCHPOINT, r.CD_NEW_SYNCHPOINT,
           ${tableId('s')} AS source_id, s.ALTER_TIME AS source_version, s.DATACAPTURE, c.ALTER_TIME AS cd_version,
           RTRIM(p.TARGET_SERVER) AS claimant, RTRIM(p.APPLY_QUAL) AS reader, p.TARGET_TABLE, p.SYNCHPOINT,
           RTRIM(p.TARGET_OWNER) AS stamp
      FROM ${capture.table('REGISTER')} r
      LEFT JOIN SYSCAT.TABLES s ON s.TABSCHEMA = r.SOURCE_OWNER AND s.TABNAME = r.SOURCE_TABLE
      LEFT JOIN SYSCAT.TABLES c ON c.TABSCHEMA = r.CD_OWNER AND c.TABNAME = r.CD_TABLE
      LEFT JOIN ${capture.table('PRUNCNTL')} p
        ON p.SOURCE_OWNER = r.SOURCE_OWNER AND p.SOURCE_TABLE = r.SOURCE_TABLE AND p.SOURCE_VIEW_QUAL = 0
     WHERE r.GLOBAL_RECORD = 'N' AND r.SOURCE_VIEW_QUAL = 0 AND r.CD_TABLE IS NOT NULL ORDER BY 1, 2`);
  const registrations: Registration[] = [];
  for (const row of rows) {
    const source = { schema: row.source_owner!, name: row.source_table! };
    if (!isFor(registrations.at(-1), source)) {
      registrations.push({
        source,
        sourceId: row.source_id ?? undefined,
        changes: { schema: row.cd_owner!, name: row.cd_table! },
        version: `${row.source_id} ${row.source_version} ${row.cd_version}`,
        prefix: row.before_img_prefix?.trim() || undefined,
        hasEveryUpdate: row.chg_upd_to_del_ins !== 'Y' && row.recapture !== 'N',
        isOurs: row.description === OURS,
        hasChangeTable: row.cd_version !== null,
        isRunning: row.state === 'A',
        isActive: row.state === 'A' && row.datacapture !== 'N',
        stateInfo: row.state_info?.trim() ?? '',
        oldest: positionOf(row.cd_old_synchpoint) ?? START,
        newest: positionOf(row.cd_new_synchpoint) ?? START,
        claims: [],
      });
    }
    if (row.claimant === null) continue;
    registrations.at(-1)!.claims.push({
      reader: row.claimant === OURS ? row.reader! : undefined,
      tableId: row.target_table!,
      stamp: row.stamp!,
      after: positionOf(row.synchpoint) || undefined,
    });
  }
  return registrations;
}

export const isFor = (registration: Registration | undefined, table: TableName) =>
  registration !== undefined && sameName(registration.source, table);

export const claimOf = ({ claims }: Registration, reader: string) => claims.find((claim) => claim.reader === reader);

/** A registration with its two tables as they are now. */
export interface Layout {
  registration: Registration;
  source?: Db2Table;
  changes?: Db2Table;
}

export async function readLayouts(capture: CaptureProgram, registrations: Registration[]): Promise<Layout[]> {
  const tables = await describeTables(
    capture.session,
    registrations.flatMap(({ source, changes }) => [source, changes]),
  );
  return registrations.map((registration, i) => ({ registration, source: tables[2 * i], changes: tables[2 * i + 1] }));
}

/** Why the change-data table cannot tell whole old and new rows, if it cannot. */
export function misfitOf({ registration: { prefix, hasEveryUpdate }, source, changes }: Layout): string | undefined {
  if (!changes) return 'its change-data table is gone';
  if (!prefix || !hasEveryUpdate) return 'its registration does not keep each update as one row with the old values';
  const types = new Map(changes.columns.map(({ name, type }) => [name, type]));
  const isKept = (column: Db2Column) =>
    isLob(column)
      ? types.has(column.name)
      : ['', prefix].every((front) => types.get(front + column.name) === column.type);
  const missing = source?.columns.find((column) => !isKept(column));
  return missing && `the column ${missing.name} is not in ${formatTableName(changes)} as it is in the table`;
}

/** Why a reader no longer gets all changes of the table with this id, if it does not. */
export function driftOf(layout: Layout | undefined, claim: Claim | undefined, id: string): string | undefined {
  if (!layout || !claim) return "the table is not registered with Db2's Capture program";
  const { isActive, stateInfo, sourceId } = layout.registration;
  if (id !== MARKERS_ID && sourceId !== id) return 'the source table was dropped or renamed';
  if (!isActive || claim.after === undefined)
    return `Db2's Capture program has stopped capturing the table${stateInfo && ` (${stateInfo})`}`;
  return misfitOf(layout);
}

/** The registrations that a reader has a claim on, by the table ids that it knows them by. */
export async function readClaimed(capture: CaptureProgram, reader: string): Promise<Map<string, Registration>> {
  const all = await readRegistrations(capture);
  return new Map(all.flatMap((one) => (claimOf(one, reader) ? [[claimOf(one, reader)!.tableId, one] as const] : [])));
}
