import type { Config, QueueMapConfig } from '../config/config.ts';
import { command } from '../control/advice.ts';
import { Connections } from '../control/connections.ts';
import { countOpenExceptions } from '../control/exceptions.ts';
import { openSource, openTarget } from '../control/lookup.ts';
import { readSubscriptions } from '../control/targets.ts';
import { Sides } from '../cutover/pairs.ts';
import { type Change, planCutover } from '../cutover/plan.ts';
import { WriteWatch } from '../cutover/write-watch.ts';
import { sqlStep } from '../engines/definitions.ts';
import { isRefusal } from '../engines/engine.ts';
import { succeeded, totalsOf } from '../jobs/verdict.ts';
import { type Problem, QrelayError, UsageError } from '../model/errors.ts';
import { pause, Scope } from '../runtime/scope.ts';
import { describeDiff, diff } from './diff.ts';
import { waitForReplication } from './wait.ts';

export interface CutoverOptions {
  dryRun: boolean;
  /** Whatever is left behind makes the switch unsafe. */
  strict: boolean;
  quietSeconds: number;
  timeoutSeconds: number;
  /** Asked before the long work begins. Throws to call the cutover off. */
  approve(changes: Change[]): Promise<void>;
  tell(text: string): void;
}

export interface CutoverReport {
  map: string;
  /** False after a dry run that leaves changes to make. */
  safe: boolean;
  problems: Problem[];
  /** Null here and below means that the cutover ended before it could find out. */
  sourceQuiet: boolean | null;
  differences: number | null;
  changes: (Change & { state: 'planned' | 'done' | 'failed' })[];
  leftBehind: string[];
  notices: string[];
}

const STOP_WRITERS = 'Stop whatever writes to the source, then run cutover again.';

export async function cutOver(config: Config, map: QueueMapConfig, options: CutoverOptions): Promise<CutoverReport> {
  const cutover = new CutoverRun(config, map, options);
  await Scope.run(new AbortController().signal, (scope) => cutover.run(scope));
  const { report } = cutover;
  if (options.strict && report.leftBehind.length > 0)
    report.problems.push({ problem: 'Some things are left behind.', remedy: 'Create them at the target.' });
  report.safe = report.problems.length === 0 && report.changes.every(({ state }) => state === 'done');
  return report;
}

/** The target's counters would be moved into the source's series, and both ends would then draw the same keys. */
async function requireOneWay(connections: Connections, map: QueueMapConfig): Promise<void> {
  const { config } = connections;
  const subscriptions = await readSubscriptions((await openTarget(connections, map)).control, map.queue);
  const both = subscriptions.find(({ reshaping }) => reshaping.twoWay || reshaping.peer);
  if (both)
    throw new UsageError(
      `${both.name} flows both ways, so ${map.target} takes writes already and keeps its own counters.`,
      `To switch to it, stop writing to ${map.source}, and run: ${command(config, 'wait')} ; then: ${command(config, 'diff')}`,
    );
}

class CutoverRun {
  readonly report: CutoverReport;
  private readonly connections: Connections;

  constructor(
    private readonly config: Config,
    private readonly map: QueueMapConfig,
    private readonly options: CutoverOptions,
  ) {
    this.connections = new Connections(config);
    const unknown = { sourceQuiet: null, differences: null };
    this.report = { map: map.name, safe: false, problems: [], ...unknown, changes: [], leftBehind: [], notices: [] };
  }

  /** Nothing is changed unless the source is quiet and the rows are equal. */
  async run(scope: Scope): Promise<void> {
    const { map, options, report } = this;
    const connections = scope.own(this.connections);
    await requireOneWay(connections, map);
    options.tell('Waiting for the last change.');
    if (!(await this.catchUp())) return;
    const { sides } = await this.plan();
    if (report.changes.length > 0 && !options.dryRun) await options.approve(report.changes);

    const { control, installation } = await openSource(scope.own(new Connections(this.config)), map.source);
    const tables = await sides.subscribedTables();
    const watch = scope.own(await WriteWatch.open(control.session, installation, tables));
    const isQuiet = async () => {
      // In this order, a transaction that commits in between is seen by the second.
      const open = await sides.source.cutover.openWrites(tables);
      return this.judgeWrites(open, await watch.writtenSoFar(scope.signal));
    };
    options.tell(`Watching the source for writes for ${options.quietSeconds} s.`);
    await pause(options.quietSeconds * 1000, scope.signal);
    if (!(await isQuiet()) || !(await this.catchUp())) return;
    options.tell('Comparing the rows.');
    await this.verify(scope.signal);
    if (!(await isQuiet()) || report.problems.length > 0) return;

    let { problems } = await this.plan();
    if (!options.dryRun && report.changes.length > 0) problems = await this.carryOut(sides);
    report.problems.push(...problems);
    await isQuiet();
  }

  private async catchUp(): Promise<boolean> {
    const { config, map } = this;
    // A set's loop also visits what is added on the way, and each map once, even where they form a ring.
    const feeding = new Set([map]);
    for (const { source } of feeding)
      for (const upstream of config.queueMaps) if (upstream.target === source) feeding.add(upstream);
    const only = { ...config, queueMaps: [...feeding], publications: [] };
    try {
      await Connections.use(only, (connections) => waitForReplication(connections, this.options.timeoutSeconds));
      return true;
    } catch (error) {
      if (!(error instanceof QrelayError)) throw error;
      this.report.problems.push({ problem: error.problem, remedy: error.remedy });
      return false;
    }
  }

  private async plan() {
    const sides = await Sides.read(this.connections, this.map);
    const { changes, leftBehind, problems } = await planCutover(sides);
    Object.assign(this.report, { leftBehind, changes: changes.map((change) => ({ ...change, state: 'planned' })) });
    return { sides, problems };
  }

  private judgeWrites(open: number | undefined, written: string[]): boolean {
    const { report } = this;
    const blind = "The source's user cannot see open transactions: make sure that the application has none.";
    if (open === undefined && !report.notices.includes(blind)) report.notices.push(blind);
    const evidence =
      written.length > 0 ? written.join(', ') : open && `open transactions have changed its tables (${open})`;
    if (evidence)
      report.problems.push({ problem: `The source is still being written: ${evidence}.`, remedy: STOP_WRITERS });
    report.sourceQuiet = !evidence;
    return report.sourceQuiet;
  }

  private async verify(signal: AbortSignal): Promise<void> {
    const { config, connections, map, report } = this;
    const job = await diff(connections, { map }, {}, { signal });
    if (job.state === 'done') report.differences = totalsOf(job).differing;
    if (!succeeded(job)) {
      const remedy = `To mend the target: ${command(config, 'diff', map.name, '--repair')}`;
      report.problems.push({ problem: `The rows differ, or cannot all be compared. ${describeDiff(job)}`, remedy });
    }
    const open = await countOpenExceptions(await connections.control(map.target), map.queue);
    if (open > 0) report.notices.push(`${map.name} has open exceptions (${open}).`);
  }

  /** One change that is refused does not keep the others back. Returns what is still wrong. */
  private async carryOut({ target: { db } }: Sides): Promise<Problem[]> {
    const { changes } = this.report;
    const refusals: Problem[] = [];
    for (const change of changes) {
      this.options.tell(change.summary);
      try {
        await sqlStep(db, change.summary, change.sql).run();
        change.state = 'done';
      } catch (error) {
        if (!isRefusal(error)) throw error;
        change.state = 'failed';
        refusals.push({
          problem: `${change.summary}: ${error.message}.`,
          remedy: 'Mend the cause, then run cutover again.',
        });
      }
    }
    const { problems } = await this.plan();
    const failed = new Set(changes.filter(({ state }) => state === 'failed').map(({ summary }) => summary));
    for (const { summary } of this.report.changes.filter((change) => !change.always && !failed.has(change.summary)))
      refusals.push({
        problem: `${summary}: this is still to be done.`,
        remedy: 'Run cutover again, or see --dry-run for its SQL.',
      });
    this.report.changes = changes;
    return [...refusals, ...problems];
  }
}
