import { randomBytes } from 'node:crypto';
import { formatTableName } from '../../model/table.ts';
import type { CapturedTable, Watch } from '../source.ts';
import type { CaptureProgram } from './capture-program.ts';
import { ChangeStream, changesLost, type Subscriber } from './change-stream.ts';
import type { Db2Database } from './database.ts';
import { holdChanges, isPrunedPast } from './pruning.ts';
import { driftOf, readLayouts, readRegistrations } from './registrations.ts';

/** Reads along with whichever installation has registered the tables, and holds back its pruning meanwhile. */
export async function watch(
  db: Db2Database,
  capture: CaptureProgram,
  tables: CapturedTable[],
  controlSchema: string,
): Promise<Watch> {
  const claimsOn = async (through: CaptureProgram, ids: string[]) =>
    (await readRegistrations(through)).flatMap((registration) => {
      const claim = registration.claims.find(({ reader, tableId }) => reader && ids.includes(tableId));
      return claim ? [{ registration, claim }] : [];
    });
  const ids = tables.map(({ table }) => table.id);
  const claimed = (await capture.isInstalled()) ? await claimsOn(capture, ids) : [];
  const layouts = await readLayouts(
    capture,
    claimed.map(({ registration }) => registration),
  );
  const tableIds: string[] = [];
  const notices: string[] = [];
  for (const { table } of tables) {
    const at = claimed.findIndex(({ claim }) => claim.tableId === table.id);
    const drift = driftOf(layouts[at], claimed[at]?.claim, table.id);
    if (drift) notices.push(`${formatTableName(table)} is left out: ${drift}. \`qrelay setup\` registers tables.`);
    else tableIds.push(table.id);
  }
  return {
    reader: { id: randomBytes(8).toString('hex'), publication: null, controlSchema, released: null },
    tableIds,
    notices,
    async keepLog(handler) {
      const connection = await db.openAnother();
      const own = capture.through(connection);
      const subscriber: Subscriber = {
        async tables(position) {
          const found = await claimsOn(own, tableIds);
          if (
            found.length < tableIds.length ||
            found.some(({ registration }) => isPrunedPast(registration, position, position))
          )
            throw changesLost();
          return found;
        },
        release: (upTo) => holdChanges(own, db.lease, upTo).then(() => upTo),
      };
      try {
        await subscriber.release(await own.progress());
        return new ChangeStream(connection, own, subscriber, handler, await own.now());
      } catch (error) {
        await connection.close();
        throw error;
      }
    },
    close: async () => {},
  };
}
