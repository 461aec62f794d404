import sql from 'sql-template-tag';
import type { Followed } from '../model/definition.ts';
import { formatPosition, type Position, parsePosition } from '../model/position.ts';
import type { SchemaChange } from '../model/schema-change.ts';
import type { Control } from './control.ts';

export const TABLE_VERSIONS = 'qrelay_table_versions';

/**
 * A subscribed table from one place in the log on. It is stored before it is sent, so that reading the log again sends
 * the same change at the same place, whatever the catalog says by then.
 */
export interface TableVersion {
  ordinal: number;
  position: Position;
  followed: Followed;
  change?: SchemaChange;
}

/** By subscription, oldest first. */
export async function readTableVersions(control: Control, queue: string): Promise<Map<string, TableVersion[]>> {
  const versions = new Map<string, TableVersion[]>();
  for (const row of await control.select(TABLE_VERSIONS, { sendq: queue }, { order: 'version_no' })) {
    const version = { ordinal: Number(row.version_no), position: parsePosition(row.from_lsn!) };
    versions.set(row.subname!, [...(versions.get(row.subname!) ?? []), { ...version, ...JSON.parse(row.details!) }]);
  }
  return versions;
}

/** It replaces any that is not older. */
export async function storeTableVersion(control: Control, queue: string, name: string, version: TableVersion) {
  const { ordinal, position, ...details } = version;
  await control.delete(TABLE_VERSIONS, sql`sendq = ${queue} AND subname = ${name} AND version_no >= ${ordinal}`);
  await control.insert(TABLE_VERSIONS, [
    {
      sendq: queue,
      subname: name,
      version_no: ordinal,
      from_lsn: formatPosition(position),
      details: JSON.stringify(details),
    },
  ]);
}

export async function forgetVersionsBefore(control: Control, queue: string, name: string, version: TableVersion) {
  // The position guards against a refresh, which starts the numbers again at a later one.
  await control.delete(
    TABLE_VERSIONS,
    sql`sendq = ${queue} AND subname = ${name} AND version_no < ${version.ordinal}
        AND from_lsn <= ${formatPosition(version.position)}`,
  );
}
