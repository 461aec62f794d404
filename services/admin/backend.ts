import type { FastifyRequest } from 'fastify';
import pLimit from 'p-limit';
import { type Config, findQueueMap, type QueueMapConfig } from '../../libs/config/config.ts';
import { Connections } from '../../libs/control/connections.ts';
import type { Job } from '../../libs/jobs/job.ts';
import { messageOf } from '../../libs/model/errors.ts';
import { type AuditedChange, audited } from '../../libs/operations/audit.ts';
import { ConnectionPool } from '../../libs/operations/connection-pool.ts';
import { waitForJob } from '../../libs/operations/jobs.ts';
import type { Logger } from '../../libs/runtime/log.ts';
import type { Plan } from '../../libs/setup/plan.ts';

const CHANGES_AT_ONCE = 8;

type Change = Omit<AuditedChange, 'user' | 'address'>;
type Work<T> = (connections: Connections) => Promise<T>;

/** The routes' only way to the databases: reads share connections, and every change is audited. */
export class Backend {
  private readonly pool: ConnectionPool;
  private readonly limit = pLimit(CHANGES_AT_ONCE);

  constructor(
    readonly config: Config,
    private readonly log: Logger,
  ) {
    this.pool = new ConnectionPool(config);
  }

  map(name: string): QueueMapConfig {
    return findQueueMap(this.config, name);
  }

  read<T>(work: Work<T>): Promise<T> {
    return this.pool.use(work);
  }

  change<Result extends { message: string }>(
    request: FastifyRequest,
    change: Change,
    work: Work<Result>,
  ): Promise<Result> {
    const record = this.announce(request, change);
    return this.alone((connections) => audited(connections, record, () => work(connections)));
  }

  /** For a read that shows the source's rows. It changes nothing, so it is logged but not audited. */
  inspect<T>(request: FastifyRequest, change: Change, work: Work<T>): Promise<T> {
    this.announce(request, change);
    return this.alone(work);
  }

  /** A dry run changes nothing, so it is not audited. */
  carryOut(request: FastifyRequest, { dryRun, ...change }: Change & { dryRun: boolean }, makePlan: Work<Plan>) {
    const work = async (connections: Connections) => {
      const plan = await makePlan(connections);
      plan.throwIfRefused();
      if (!dryRun) await plan.run(() => {});
      const steps = plan.steps
        .filter(({ summary }) => summary)
        .map(({ place, summary, sql }) => ({ place, summary, sql }));
      const message = dryRun
        ? 'Nothing was changed.'
        : `${steps.map(({ summary }) => summary).join('. ') || 'Nothing to do'}.`;
      return { message, steps, notices: plan.notices };
    };
    return dryRun ? this.alone(work) : this.change(request, change, work);
  }

  /** Answers once the job is stored. It is then seen through from here, in case no other process runs jobs. */
  startJob(request: FastifyRequest, change: Change, start: Work<Job | undefined>) {
    return this.change(request, change, async (connections) => {
      const job = await start(connections);
      if (!job) return { message: 'There was nothing to do.', job: null };
      Connections.use(this.config, (own) => waitForJob(own, job)).catch((error) =>
        this.log.warn(`Lost sight of job ${job.id}: ${messageOf(error)}`),
      );
      return { message: `Job ${job.id} is started.`, job };
    });
  }

  /** With new connections, which close when the work is done. */
  alone<T>(work: Work<T>): Promise<T> {
    return this.limit(() => Connections.use(this.config, work));
  }

  private announce(request: FastifyRequest, change: Change): AuditedChange {
    const record = { ...change, user: request.user.name, address: request.ip };
    this.log.info({ audit: record }, `${record.user} asks for: ${change.action}`);
    return record;
  }
}
