import { CHUNKS } from '../control/job-layout.ts';
import { isApplyRunning } from '../control/lookup.ts';
import { NotSetUp } from '../control/migrate.ts';
import { readReceiveQueue, revise } from '../control/receive-queues.ts';
import { changeState } from '../control/subscription-states.ts';
import { readSubscriptions, TARGETS } from '../control/targets.ts';
import { pairTables } from '../diff/table-pair.ts';
import { type Database, isRefusal } from '../engines/engine.ts';
import { MARKERS } from '../engines/markers.ts';
import type { SnapshotReader } from '../engines/snapshot.ts';
import type { RowWriter } from '../engines/target.ts';
import { addChunks, countChunks, firstChunk, type JobChunk, workThrough } from '../jobs/chunks.ts';
import { connectSource, openWriter, readCapture } from '../jobs/connect.ts';
import { findExposed, MAY_EXPOSE } from '../jobs/hidden-columns.ts';
import { type JobContext, type JobSteps, LEAD, seatLease } from '../jobs/job.ts';
import { invite } from '../jobs/store.ts';
import { messageOf, QrelayError } from '../model/errors.ts';
import { formatPosition } from '../model/position.ts';
import { hasFailedLoad, LOAD_FAILED, loadable, STATE_CODES, type Subscription } from '../model/subscription.ts';
import { pause } from '../runtime/scope.ts';
import { holdOtherNodes, readHandovers } from './handover.ts';
import { type LoadSpec, TableLoad } from './table-load.ts';

const WAIT_MS = 100;

/** Copies the waiting tables from one snapshot, in chunks, then builds their indexes and hands them to the drain. */
export const loadSteps: JobSteps = {
  async lead(context) {
    const source = await connectSource(context);
    await awaitEarlierHelpers(context);
    await (await LoadRun.open(context, source)).lead();
    const failed = (await readSubscriptions(context.control, context.map.queue)).filter(hasFailedLoad);
    return { tables: [], notes: failed.map(({ name, stateInfo }) => `${name} is stopped. ${stateInfo}`) };
  },

  async help(context, { batch, snapshot }) {
    const source = await connectSource(context);
    const { reader } = context.scope.own(await source.joinSnapshot!(snapshot!));
    await (await LoadRun.open(context, source)).copy(batch, [reader]);
  },
};

class LoadRun {
  private readonly loads = new Map<string, TableLoad>();
  private readonly writers: Promise<RowWriter>[] = [];

  private constructor(
    private readonly context: JobContext,
    private readonly source: Database,
  ) {}

  static async open(context: JobContext, source: Database): Promise<LoadRun> {
    const run = new LoadRun(context, source);
    const subscriptions = await spillingSubscriptions(context);
    // Apply may be adding the very column that is found missing here.
    const revision = (await readReceiveQueue(context.control, context.map.queue))?.revision;
    for (const [i, pair] of (await pairTables(source, await run.writer(0), subscriptions, context.config)).entries()) {
      if (pair instanceof QrelayError) await run.blame(subscriptions[i]!, pair, revision);
      else run.loads.set(pair.name, new TableLoad(context, pair));
    }
    return run;
  }

  async lead(): Promise<void> {
    const { control, job, map } = this.context;
    const counts = await countChunks(control, job.id);
    const copied = new Map<TableLoad, Omit<LoadSpec, 'range'>>();
    for (const [subname, { chunks, done }] of counts) {
      const load = this.loads.get(subname);
      const { spec } = (await firstChunk<LoadSpec>(control, { job_id: job.id, subname }))!;
      // Chunks of one table must all come from one snapshot, and an earlier attempt's is gone.
      if (load && done === chunks && (await load.isCurrent(spec))) copied.set(load, spec);
      else if (load || done < chunks) await control.delete(CHUNKS, { job_id: job.id, subname });
    }
    const fresh = [...this.loads.values()].filter((load) => !copied.has(load));
    for (const [load, spec] of await this.copyAnew(fresh)) copied.set(load, spec);

    const stillLoading = (await readSubscriptions(control, map.queue)).filter(({ state }) => state === 'loading');
    const queue = [...copied].filter(([{ pair }]) => stillLoading.some(({ name }) => name === pair.name)).values();
    const finish = async (lane: number) => {
      for (const [load, spec] of queue)
        await this.blaming(load, await this.writer(lane), (writer) => load.finish(writer, spec));
    };
    await Promise.all(Array.from({ length: map.agents }, (_, lane) => finish(lane)));
  }

  /** A failed copy spoils both its connections, so the attempt ends there. */
  copy(batch: number, readers: SnapshotReader[]): Promise<void> {
    const { control, job, map } = this.context;
    const lanes = readers.map((reader, i) => async (chunk: JobChunk<LoadSpec>) => {
      const load = this.loads.get(chunk.subscription);
      const [stored] = await control.select(
        TARGETS,
        { recvq: map.queue, subname: chunk.subscription },
        { columns: 'state' },
      );
      const withdraw = () => control.delete(CHUNKS, { job_id: job.id, batch_no: batch, subname: chunk.subscription });
      if (stored?.state !== STATE_CODES.loading || (load && !(await load.isCurrent(chunk.spec))))
        return void (await withdraw());
      if (!load) throw new Error(`The load of ${chunk.subscription} began after this process joined the job.`);
      await load.copy(chunk, reader, await this.writer(i)).catch(async (error) => {
        if (isRefusal(error)) {
          // Closing frees whatever rows of the control tables it had locked.
          await (await this.writer(i)).close();
          await this.blame(load.pair.subscription, error);
        }
        throw error;
      });
    });
    return workThrough(this.context, batch, lanes);
  }

  /** Returns the tables that are copied whole. */
  private async copyAnew(loads: TableLoad[]): Promise<Map<TableLoad, Omit<LoadSpec, 'range'>>> {
    const { context, source } = this;
    const { scope, control, job, map, trace } = context;
    const copied = new Map<TableLoad, Omit<LoadSpec, 'range'>>();
    if (loads.length === 0) return copied;
    const check = () => requireCaptured(context, source, loads);
    // Setup defines a subscription at the target a moment before it does at the source.
    const installation = await check().catch(() => pause(1000, scope.signal).then(check));
    await holdOtherNodes(
      context,
      loads.map(({ pair }) => pair.subscription),
    );
    const ids = new Map<TableLoad, Pick<LoadSpec, 'loadId' | 'isAgain'>>();
    for (const load of loads)
      await this.blaming(load, await this.writer(0), async (writer) => ids.set(load, await load.claim(writer)));
    if (ids.size === 0) return copied;

    const tables = [...ids.keys()].map(({ pair }) => pair.source);
    const readers = context.shared && source.joinSnapshot ? 1 : map.agents;
    const snapshot = scope.own(await source.source.openSnapshot(installation, tables, readers, scope.signal));
    const claimed = [...ids.keys()].map(({ pair }) => pair.subscription);
    const [exposed] = await findExposed(context, source, claimed);
    if (exposed?.withholds) await this.blame(exposed.subscription, new Error(MAY_EXPOSE));
    if (exposed)
      throw new Error(`${exposed.subscription.name} cannot be loaded before capture has followed its columns.`);
    // Takes the checkpoint past the snapshot even if the source is idle.
    await source.source.emitMarker(installation, MARKERS.wait);
    await trace('info', `Loading ${ids.size === 1 ? [...ids.keys()][0]!.pair.name : `${ids.size} tables`}.`);
    const position = formatPosition(snapshot.position);
    const handovers = await readHandovers(context, source, snapshot.readers[0]!, claimed);
    const specs = [...ids].map(([load, claim]) => ({
      load,
      spec: { ...claim, position, handover: handovers.get(load.pair.name) },
    }));
    const chunks = [];
    for (const { load, spec } of specs) {
      const own = await load.split(snapshot.readers[0]!);
      for (const { range } of own) chunks.push({ subscription: load.pair.name, spec: { range, ...spec } });
      if (own.length === 0) copied.set(load, spec);
    }
    const batch = job.attempts;
    await addChunks(context, batch, chunks);
    if (readers < map.agents) await invite(context, { batch, snapshot: snapshot.token });
    await this.copy(batch, snapshot.readers);
    await snapshot.close();
    // The chunks of a table that was stopped or renewed meanwhile have been withdrawn.
    const counts = await countChunks(control, job.id);
    for (const { load, spec } of specs) if (counts.has(load.pair.name)) copied.set(load, spec);
    return copied;
  }

  private writer(lane: number): Promise<RowWriter> {
    this.writers[lane] ??= openWriter(this.context);
    return this.writers[lane];
  }

  /** A fault of one table stops that table alone. */
  private async blaming(load: TableLoad, writer: RowWriter, work: (writer: RowWriter) => Promise<unknown>) {
    await work(writer).catch(async (error) => {
      if (!isRefusal(error) && !(error instanceof QrelayError)) throw error;
      await writer.rollback();
      await this.blame(load.pair.subscription, error);
    });
  }

  private async blame(subscription: Subscription, error: unknown, revision?: number): Promise<void> {
    const { control, map, trace } = this.context;
    const reason = `${LOAD_FAILED} ${messageOf(error)}`;
    const isStopped = await control.transaction(
      async (inside) =>
        (await revise(inside, map.queue, {}, { revision })) &&
        changeState(inside, map.queue, subscription, 'stopped', reason),
    );
    if (isStopped) await trace('error', `${subscription.name} is stopped. ${reason}`);
  }
}

/** Those that outlived the last lead still have its snapshot, and will finish its chunks. */
async function awaitEarlierHelpers({ control, job, map, scope }: JobContext): Promise<void> {
  for (let seat = LEAD + 1; seat < map.agents && job.attempts > 0; seat++) {
    while (await control.session.isLeased(seatLease(job.id, seat))) await pause(WAIT_MS, scope.signal);
  }
}

/** The tables to load, once apply is sure to keep their changes out of them. */
async function spillingSubscriptions({ control, map, scope }: JobContext): Promise<Subscription[]> {
  const subscriptions = loadable(await readSubscriptions(control, map.queue));
  let queue = await readReceiveQueue(control, map.queue);
  const wanted = queue?.revision ?? 0;
  while (queue && queue.seenRevision < wanted && (await isApplyRunning(control, map.queue))) {
    await pause(WAIT_MS, scope.signal);
    queue = await readReceiveQueue(control, map.queue);
  }
  return subscriptions;
}

/** The snapshot must be taken after capture is bound to send the tables' changes. */
async function requireCaptured(context: JobContext, source: Database, loads: TableLoad[]) {
  const { installation, sent } = await readCapture(context, source);
  const missing = loads.find(({ pair }) => !sent.subscriptions.some(({ name }) => name === pair.name));
  if (missing) throw new NotSetUp(`The source does not capture ${missing.pair.name} yet.`, 'Run `qrelay setup`.');
  return installation;
}
