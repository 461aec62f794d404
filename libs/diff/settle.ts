import { isDeepStrictEqual } from 'node:util';
import { givingWay } from '../changes/give-way.ts';
import { Connections } from '../control/connections.ts';
import { Control } from '../control/control.ts';
import { moveCheckpoint } from '../control/receive-queues.ts';
import { TARGETS } from '../control/targets.ts';
import type { Database } from '../engines/engine.ts';
import type { RowWriter } from '../engines/target.ts';
import { openWriter, readCapture } from '../jobs/connect.ts';
import type { JobContext } from '../jobs/job.ts';
import { STATE_CODES } from '../model/subscription.ts';
import { formatTableName, type Table } from '../model/table.ts';
import { NotFlowing } from '../topology/flush.ts';
import type { Finding } from './differences.ts';
import { Holder, type Moment } from './hold.ts';
import { findingsIn, lookUp } from './look-up.ts';
import { repairMarked } from './repair.ts';
import { watchRows } from './resting-rows.ts';
import type { Readers } from './scan.ts';
import type { Row, TablePair } from './table-pair.ts';

/** Apply is let go once it has been held this long, at the end of a page. */
const HOLD_MS = 500;
export const PAGE_KEYS = 1000;
const PAGE_BYTES = 8 * 1024 * 1024;

/** Keys of one table that are looked up, and perhaps repaired, in one target transaction. */
export interface Page {
  pair: TablePair;
  keys: Row[];
  /** Stores the outcome in that transaction. Findings that are not `exact` may be changes on their way, as those of `moving` rows may. */
  record(
    control: Control,
    findings: Map<string, Finding>,
    exact: boolean,
    moving?: Map<string, Finding>,
  ): Promise<void>;
}

/** How many of the rows with these sizes make a page. */
export function pageLength(sizes: number[]): number {
  let bytes = 0;
  const beyond = sizes.findIndex((size) => {
    bytes += size;
    return bytes > PAGE_BYTES;
  });
  return beyond < 0 ? sizes.length : Math.max(1, beyond);
}

export async function openReaders({ scope, control }: JobContext, source: Database): Promise<Readers> {
  const open = async (db: Database) => scope.own(await db.openReader()).reader;
  const [from, to] = await Promise.all([open(source), open(control.session)]);
  return { source: from, target: to };
}

/**
 * Finds out how each page's rows really differ, and with `repairs` makes them the source's. Both happen in the stream's
 * order, so no change in flight is taken for a difference, and no repair undoes a change or is undone by an older one.
 * Returns why that could not be had, if it could not. Nothing is repaired from then on.
 */
export async function settle(
  context: JobContext,
  source: Database,
  pairs: TablePair[],
  pages: AsyncIterator<Page, void>,
  repairs: boolean,
): Promise<string | undefined> {
  let { value: page } = await pages.next();
  if (!page) return undefined;
  const [readers, writer, { installation }] = await Promise.all([
    openReaders(context, source),
    openWriter(context),
    readCapture(context, source),
  ]);
  const settleNext = async (moment?: Moment) => {
    await settlePage(context, writer, readers, page!, moment, repairs);
    page = (await pages.next()).value;
  };
  const holder = new Holder(context, source, installation);
  const tables = pairs.map((pair) => pair.source);
  try {
    while (page) {
      if (page.pair.subscription.refreshOnly) await settleNext();
      else if (page.pair.subscription.reshaping.twoWay) {
        await settleAtRest(context, writer, readers, page, repairs);
        page = (await pages.next()).value;
      } else {
        await holder.hold(tables, async (moment) => {
          await requireUnaltered(source, tables);
          for (
            const until = Date.now() + HOLD_MS;
            page && !page.pair.subscription.reshaping.twoWay && Date.now() < until;
          )
            await settleNext(moment);
        });
      }
    }
    return undefined;
  } catch (error) {
    if (!(error instanceof NotFlowing)) throw error;
    while (page) await settleNext();
    return error.message;
  }
}

/** A repair by an old description would leave a new column out. The next attempt describes the tables anew. */
async function requireUnaltered(source: Database, tables: Table[]): Promise<void> {
  const today = await source.describe(tables);
  const altered = tables.find((table, i) => !isDeepStrictEqual(table.columns, today[i]?.columns));
  if (altered) throw new Error(`${formatTableName(altered)} was altered while it was being compared.`);
}

async function settlePage(
  context: JobContext,
  writer: RowWriter,
  readers: Readers,
  { pair, keys, record }: Page,
  moment: Moment | undefined,
  repairs: boolean,
): Promise<void> {
  const { queue } = context.map;
  const control = new Control(writer, context.control.schema);
  // Locked, so that no load can begin under the repair.
  const active = { recvq: queue, subname: pair.name, state: STATE_CODES.active };
  // No change is ever on its way to a table that is only refreshed.
  const isOrdered = moment !== undefined || pair.subscription.refreshOnly;
  const exact = isOrdered && (await control.select(TARGETS, active, { columns: 'subname', lock: true })).length > 0;
  const findings = await lookUp(pair, { ...readers, source: moment?.source ?? readers.source }, keys, writer);
  if (exact && repairs) await repairMarked(context, writer, pair, findings);
  await record(control, findings, exact);
  if (!exact || !moment) return writer.commit();
  if (!(await writer.commitIf(moveCheckpoint(control, queue, moment.position, moment.position))))
    throw new Error('Apply went on before the rows were settled.');
}

/** Both ends are written, so no moment shows them equal. A difference counts once its rows have been at rest. */
async function settleAtRest(
  context: JobContext,
  writer: RowWriter,
  readers: Readers,
  { pair, keys, record }: Page,
  repairs: boolean,
) {
  const control = new Control(writer, context.control.schema);
  const { resting, moving } = await Connections.use(context.config, (connections) =>
    watchRows(connections, pair, readers, keys, writer, context.scope.signal),
  );
  const findings = findingsIn(pair, resting);
  if (repairs) await givingWay(writer, () => repairMarked(context, writer, pair, findings));
  await record(control, findings, true, findingsIn(pair, moving));
  await writer.commit();
}
