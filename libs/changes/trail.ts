import { createHash } from 'node:crypto';
import type { Control } from '../control/control.ts';
import { INSTALLATIONS } from '../control/installations.ts';
import { hasControlTables } from '../control/migrate.ts';
import type { Database } from '../engines/engine.ts';
import { MARKERS } from '../engines/markers.ts';
import type { LogReaderId } from '../engines/source.ts';
import type { RowWriter } from '../engines/target.ts';
import type { Subscription } from '../model/subscription.ts';
import type { Transaction } from '../wire/records.ts';

// A node is the id of an installation, or a group of peers.

export const groupNode = (group: string) => `@${createHash('sha256').update(group).digest('hex').slice(0, 8)}`;

/** How a queue map's target is itself a source. It is plain data. */
export interface Junction {
  /** Those that read the target's log. */
  readers: LogReaderId[];
  /** What the map adds to a change's way. */
  nodes: string[];
}

/** The installations that read this database's log. */
async function readersAt(control: Control<Database>): Promise<LogReaderId[]> {
  if (!(await hasControlTables(control, 'source'))) return [];
  const { sharesControlAs } = control.session.dialect;
  return (await control.select(INSTALLATIONS, {}))
    .filter(
      ({ name, released_lsn }) =>
        released_lsn && (sharesControlAs === undefined || name!.endsWith(`/${sharesControlAs}`)),
    )
    .map(({ id }) => ({ id: id!, publication: null, controlSchema: control.storedSchema, released: null }));
}

/** Undefined if nobody reads the target's log. `source` is the installation that the map's changes come from. */
export async function readJunction(
  control: Control<Database>,
  source: string | null | undefined,
  subscriptions: Subscription[],
): Promise<Junction | undefined> {
  const readers = await readersAt(control);
  if (readers.length === 0) return undefined;
  // A map within one database takes a change nowhere.
  if (readers.some(({ id }) => id === source)) return { readers, nodes: [] };
  const groups = new Set(subscriptions.flatMap(({ reshaping: { peer } }) => (peer ? groupNode(peer.group) : [])));
  return { readers, nodes: [source ?? 'unknown', ...groups] };
}

/** Tells the target's own log where replicated rows came from, so that they are not sent back there. */
export class Trail {
  constructor(private readonly junction: Junction) {}

  differs(a: Transaction, b: Transaction): boolean {
    return a.visited !== b.visited && `${a.visited}` !== `${b.visited}`;
  }

  /** Whether the change was made at the target in the first place. */
  returns({ visited }: Transaction): boolean {
    const { readers, nodes } = this.junction;
    return visited !== undefined && nodes.length > 0 && readers.some(({ id }) => visited.includes(id));
  }

  async mark(writer: RowWriter, { visited = [] }: Pick<Transaction, 'visited'> = {}): Promise<void> {
    const { readers, nodes } = this.junction;
    const text = `${MARKERS.visited}${[...new Set([...visited, ...nodes])]}`;
    for (const reader of readers) await writer.mark(reader, text);
  }
}
