import { givingWay } from '../../libs/changes/give-way.ts';
import { Router } from '../../libs/changes/routes.ts';
import { Trail } from '../../libs/changes/trail.ts';
import { Control } from '../../libs/control/control.ts';
import { moveCheckpoint } from '../../libs/control/receive-queues.ts';
import { readSegment } from '../../libs/control/segments.ts';
import { DatabaseError } from '../../libs/engines/engine.ts';
import { connect } from '../../libs/engines/registry.ts';
import type { RowWriter } from '../../libs/engines/target.ts';
import { dropSpent } from '../../libs/runtime/garbage.ts';
import type { Footprint } from '../../libs/scheduling/footprint.ts';
import { RecordReader } from '../../libs/wire/record-reader.ts';
import { SegmentJoiner } from '../../libs/wire/segment-joiner.ts';
import { CommitExits } from './commit-exits.ts';
import { drain } from './drain.ts';
import type { AgentSettings, Definitions, Job, Outcome } from './protocol.ts';
import { type Context, type Piece, TargetTransaction } from './target-transaction.ts';
import type { Turn } from './turn.ts';

type JobOf<Kind> = Extract<Job, { kind: Kind }>;

/** Writes the job's rows into the transaction. False means that the fast path gave up. */
type Work = (transaction: TargetTransaction) => Promise<boolean>;

/** Applies one job at a time, each as one target transaction. */
export class Agent {
  private readonly reader = new RecordReader();
  private readonly context: Context;
  private isTwoWay = false;
  private hasExits = false;

  constructor(
    private readonly writer: RowWriter,
    { url, lease, controlSchema, queue, exits }: AgentSettings,
  ) {
    const control = new Control(writer, controlSchema);
    this.context = {
      writer,
      control,
      queue,
      revision: 0,
      router: new Router(writer, { exits }),
      subscriptions: new Map(),
      retired: new Set(),
      connect: () => connect(url, { lease }),
    };
  }

  define({ revision, subscriptions, retired, skip, junction }: Definitions): void {
    const byName = new Map(subscriptions.map((subscription) => [subscription.name, subscription]));
    Object.assign(this.context, {
      revision,
      subscriptions: byName,
      retired: new Set(retired),
      skip,
      trail: junction && new Trail(junction),
    });
    this.context.router.forget();
    this.isTwoWay = subscriptions.some(({ reshaping }) => reshaping.twoWay);
    this.hasExits = subscriptions.some(({ reshaping }) => reshaping.exits);
  }

  async run(job: Job, turn: Turn, announce: (footprint: Footprint) => void): Promise<Outcome> {
    const transaction = await this.write(job, turn, announce);
    const startedAt = performance.now();
    const { stop } = transaction;
    // Only a group has whole transactions before the one that stopped it.
    if (stop && job.kind !== 'group') await transaction.keepOnlyTheStop();
    await transaction.recordStop();
    const reached = !stop ? job.position : job.kind === 'group' ? stop.position - 1n : job.previous;
    const { control, queue } = this.context;
    const commitTime = stop ? undefined : job.commitTime;
    const isCommit = commitTime !== undefined && !(job.kind === 'group' && job.endsAtLimit);
    const exits = this.hasExits ? await CommitExits.of(this.context, transaction.tally, reached) : undefined;
    await exits?.before();
    if (!(await this.writer.commitIf(moveCheckpoint(control, queue, job.previous, reached, commitTime, isCommit))))
      throw new Error('The checkpoint was moved by something else.');
    await exits?.after();
    return transaction.outcome(performance.now() - startedAt);
  }

  private async write(job: Job, turn: Turn, announce: (footprint: Footprint) => void): Promise<TargetTransaction> {
    const work = job.kind === 'group' ? await this.groupWork(job, announce) : this.otherWork(job);
    await turn.mayWrite;
    const attempt = async (path: 'fast' | 'judged') => {
      const early = !turn.isOldest;
      const transaction = new TargetTransaction(this.context, path, turn.contest);
      const startedAt = performance.now() - turn.waitedMs;
      const written = await work(transaction).catch((error) => {
        // A group that ran early may lose a deadlock. If the connection is what failed, the rollback fails too.
        if (error instanceof DatabaseError && early) return false;
        throw error;
      });
      transaction.tally.writeMs = performance.now() - turn.waitedMs - startedAt;
      return written ? transaction : undefined;
    };
    const run = (path: 'fast' | 'judged') =>
      this.isTwoWay ? givingWay(this.writer, () => attempt(path)) : attempt(path);
    if (!turn.wary) {
      const transaction = await run('fast');
      if (transaction && (await turn.comes())) return transaction;
      await this.writer.rollback();
      await turn.oldest;
    }
    return (await run('judged'))!;
  }

  /** Decodes and folds the group while older ones are still being written. */
  private async groupWork(job: JobOf<'group'>, announce: (footprint: Footprint) => void): Promise<Work> {
    const records = this.reader.readWhole(Buffer.from(job.bytes.buffer, 0, job.bytes.length));
    // A limit may lie inside a message. The rest of that comes again with a later group.
    while ((records.changes.at(-1)?.transaction.position ?? job.position) > job.position) records.changes.pop();
    let prepared: Piece | undefined = await new TargetTransaction(this.context, 'fast').prepare(records, job.previous);
    announce(prepared.changes.footprint());
    return async (transaction) => {
      // Prepared anew for a second try, since the table may have been described anew.
      const piece = prepared ?? (await transaction.prepare(records, job.previous));
      prepared = undefined;
      return transaction.write(piece, { position: job.position, part: 0 });
    };
  }

  private otherWork(job: JobOf<'large' | 'drain'>): Work {
    if (job.kind === 'drain') return (transaction) => drain(transaction, job.subscriptions, job.position);
    const { control, queue } = this.context;
    return async (transaction) => {
      const joiner = new SegmentJoiner(new RecordReader());
      for (let part = 0; part <= job.staged.count && !transaction.stop; part++) {
        const isLast = part === job.staged.count;
        const segment = isLast ? job.bytes : await readSegment(control, queue, job.staged, part);
        dropSpent(segment.length);
        const whole = joiner.add(segment, isLast);
        if (!whole) continue;
        const piece = await transaction.prepare(whole, job.previous);
        if (!(await transaction.write(piece, { position: job.position, part }))) return false;
      }
      return true;
    };
  }
}
