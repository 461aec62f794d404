import { raw } from 'sql-template-tag';
import type { Database } from '../engines/engine.ts';
import { MARKERS } from '../engines/markers.ts';
import type { Alteration, LogReaderId } from '../engines/source.ts';
import { QrelayError } from '../model/errors.ts';
import { formatPosition, type Position, parsePosition } from '../model/position.ts';
import type { Control } from './control.ts';
import { hasControlTables } from './migrate.ts';

export const INSTALLATIONS = 'qrelay_installations';
const ALTERATIONS = 'qrelay_alterations';

/** One reader of the source's log, with the queues that it feeds. */
export interface Installation extends LogReaderId {
  name: string;
  /** Rises whenever its queues or subscriptions change. */
  revision: number;
}

export function storedName({ session: { dialect } }: Control, installation: string): string {
  return dialect.sharesControlAs === undefined ? installation : `${installation}/${dialect.sharesControlAs}`;
}

/** With `lock`, waits for a change in progress: its commit can be in the log a moment before it is visible. */
export async function readInstallation(
  control: Control,
  name: string,
  lock = false,
): Promise<Installation | undefined> {
  const [row] = await control.select(INSTALLATIONS, { name: storedName(control, name) }, { lock });
  return (
    row && {
      name,
      id: row.id!,
      controlSchema: control.storedSchema,
      publication: row.publication ?? null,
      released: row.released_lsn ? parsePosition(row.released_lsn) : null,
      revision: Number(row.revision),
    }
  );
}

/** For a database that may never have been set up. */
export async function findInstallation(control: Control<Database>, name: string): Promise<Installation | undefined> {
  return (await hasControlTables(control, 'source')) ? readInstallation(control, name) : undefined;
}

export async function storeReleased(control: Control, { id }: Installation, released: Position): Promise<void> {
  await control.update(INSTALLATIONS, { released_lsn: formatPosition(released) }, { id });
}

/** Changes definitions together with a marker, so that capture takes them up before any later transaction. */
export function changeDefinitions(
  control: Control<Database>,
  reader: LogReaderId,
  change: (control: Control) => Promise<void>,
) {
  return control.transaction(async (inside) => {
    await inside.update(INSTALLATIONS, { revision: raw('revision + 1') }, { id: reader.id });
    await change(inside);
    await control.session.source.emitMarker(reader, MARKERS.definitions, inside.session);
  });
}

export class LogLost extends QrelayError {}

/** Returns how many bytes of log the source keeps for the installation. Throws if any that it needs is gone. */
export async function requireUnbrokenLog(control: Control<Database>, installation: Installation): Promise<number> {
  const retained = await control.session.source.retainedLog(installation);
  // Read second, since it is always stored before the source hears of it.
  const released = (await readInstallation(control, installation.name))?.released ?? null;
  const remedy = 'Changes are missing. To start over, run `qrelay teardown`, then `qrelay setup --replace-rows`.';
  if (!retained)
    throw new LogLost(
      'The source no longer keeps log for capture: its replication slot is gone, or its marker table.',
      remedy,
    );
  if (retained.lost) throw new LogLost('The source has discarded log that capture had not read.', remedy);
  if (released !== null && retained.released > released)
    throw new LogLost('Something else has advanced the replication slot.', remedy);
  return retained.bytes;
}

export async function readAlterations(control: Control): Promise<Alteration[]> {
  return (await control.select(ALTERATIONS, {})).map((row) => ({ tableId: row.table_id!, previous: row.previous! }));
}

export async function forgetAlterations(control: Control, tableIds: string[]): Promise<void> {
  for (const id of tableIds) await control.delete(ALTERATIONS, { table_id: id });
}

export async function storeAlterations(control: Control, alterations: Alteration[]): Promise<void> {
  await forgetAlterations(
    control,
    alterations.map(({ tableId }) => tableId),
  );
  await control.insert(
    ALTERATIONS,
    alterations.map(({ tableId, previous }) => ({ table_id: tableId, previous })),
  );
}
