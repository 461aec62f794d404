import prettyBytes from 'pretty-bytes';
import sql from 'sql-template-tag';
import type { AlertSettings } from '../config/alerts.ts';
import type { Config, QueueMapConfig } from '../config/config.ts';
import { command, wayPastStop } from '../control/advice.ts';
import type { Connections } from '../control/connections.ts';
import { type Control, instant } from '../control/control.ts';
import { countOpenExceptions, EXCEPTIONS } from '../control/exceptions.ts';
import { LogLost, requireUnbrokenLog } from '../control/installations.ts';
import { captureLease } from '../control/leases.ts';
import { isApplyRunning, openSource, openTarget } from '../control/lookup.ts';
import { readCheckpoint, type Stop } from '../control/receive-queues.ts';
import type { SendQueue } from '../control/send-queues.ts';
import { readSubscriptions } from '../control/targets.ts';
import { outOfSyncReason, wasAskedFor } from '../model/subscription.ts';
import { lagSeconds } from '../operations/status.ts';
import { lastOutcome } from '../schedules/runs.ts';
import { isScheduledStop, type Schedule } from '../schedules/schedule.ts';
import { inspectSendQueues } from '../schema/drift.ts';
import type { AlertKind, Condition } from './ledger.ts';

// A database's own message about a change can quote the row, as a trigger's may. So no stored reason of that kind is
// passed on, and the remedy names the command that shows it.

class Conditions {
  readonly all: Condition[] = [];

  add(kind: AlertKind, subject: string, summary: string, remedy: string, mark?: number): void {
    this.all.push({ kind, subject, summary, remedy, mark });
  }
}

export const seeStatus = (config: Config) => `See: ${command(config, 'status')}`;

function outOfSync(config: Config, subject: string): Condition {
  const remedy = `${seeStatus(config)} ; to load it again: ${command(config, 'refresh', subject)}`;
  return { kind: 'out-of-sync', subject, summary: `${subject} is out of sync.`, remedy };
}

/** Leaves the source's queues in `queues`. */
export async function sourceConditions(connections: Connections, source: string, queues: Map<string, SendQueue>) {
  const { config } = connections;
  const found = new Conditions();
  const { control, installation } = await openSource(connections, source);
  const isRunning = await control.session.isLeased(captureLease(installation.id));
  if (!isRunning) {
    const remedy = 'Start it: the source keeps its log meanwhile.';
    found.add('down', `capture ${source}`, `Capture is not running for ${source}.`, remedy);
  }
  try {
    const bytes = await requireUnbrokenLog(control, installation);
    if (bytes > config.retainedLogWarningMb * 2 ** 20)
      found.add('retained-log', source, `${source} is keeping ${prettyBytes(bytes)} of log.`, seeStatus(config));
  } catch (error) {
    if (!(error instanceof LogLost)) throw error;
    found.add('out-of-sync', `log ${source}`, `${source}: ${error.problem}`, error.remedy);
  }
  for (const sent of await inspectSendQueues(control, installation, false)) {
    const { name } = sent;
    queues.set(sent.queue, sent);
    if (sent.stopped) found.add('paused', name, `${name} is stopped.`, `To go on: ${command(config, 'start', name)}`);
    else if (sent.stateInfo && isRunning)
      found.add('down', `queue ${name}`, `Capture cannot send to ${name}.`, seeStatus(config));
    for (const { name: table } of sent.subscriptions.filter((one) => one.outOfSync))
      found.all.push(outOfSync(config, `${name}/${table}`));
    for (const table of Object.keys(sent.leftOut))
      found.add(
        'out-of-sync',
        `${name}/${table}`,
        `${name}/${table} is new, and cannot be captured.`,
        seeStatus(config),
      );
  }
  return found.all;
}

const STOP_CAUSES: Record<Exclude<Stop['cause'], 'operator'>, string> = {
  transaction: 'a transaction cannot be applied',
  gap: 'messages are missing from its queue',
  rewound: 'its source has lost commits that were applied',
  error: 'apply met an error',
};

export async function mapConditions(
  connections: Connections,
  map: QueueMapConfig,
  settings: AlertSettings,
  sent: SendQueue | undefined,
) {
  const { config } = connections;
  const { name } = map;
  const found = new Conditions();
  const { control, stored } = await openTarget(connections, map);
  const { stop } = stored;
  if (stop && !isScheduledStop(stop.reason)) {
    const remedy = wayPastStop(config, name, stop);
    if (stop.cause === 'operator') found.add('paused', name, `${name} is stopped by an operator.`, remedy);
    else
      found.add('stopped', name, `${name} is stopped: ${STOP_CAUSES[stop.cause]}.`, `${seeStatus(config)}\n${remedy}`);
  }
  for (const { name: table, state, stateInfo } of await readSubscriptions(control, map.queue)) {
    if (state !== 'stopped' || isScheduledStop(stateInfo)) continue;
    const subject = `${name}/${table}`;
    const remedy = `${seeStatus(config)} ; to go on: ${command(config, 'start', subject)}`;
    if (outOfSyncReason(stateInfo)) found.all.push(outOfSync(config, subject));
    else if (wasAskedFor(stateInfo)) found.add('paused', subject, `${subject} is stopped by an operator.`, remedy);
    else found.add('stopped', subject, `${subject} is stopped: it cannot be loaded or kept up to date.`, remedy);
  }
  if (!(await isApplyRunning(control, map.queue)))
    found.add('down', `apply ${name}`, `Apply is not running for ${name}.`, 'Start it: its changes wait meanwhile.');
  const lag = lagSeconds(await readCheckpoint(control, map.queue), sent, config.heartbeatSeconds) ?? 0;
  if (!stop && lag > settings.lagSeconds)
    found.add('lag', name, `${name} is ${Math.round(lag)} s behind its source.`, seeStatus(config));

  const open = await countOpenExceptions(control, map.queue);
  const { forced, newest } = await recentExceptions(control, map.queue, settings.updateMinutes);
  if (open + forced > 0) {
    const summary = `${name} has exceptions: ${open} open${forced > 0 ? `, ${forced} lately forced` : ''}.`;
    found.add('exceptions', name, summary, `See: ${command(config, 'exceptions', 'list')}`, newest);
  }
  return found.all;
}

/** A forced change needs nobody, but still shows that the target had strayed. */
async function recentExceptions(control: Control, queue: string, minutes: number) {
  const since = control.value(instant((Date.now() - minutes * 60_000) * 1000));
  const isForced = sql`recvq = ${queue} AND status = 'forced' AND exception_time > ${since}`;
  const [forced] = await control.select(EXCEPTIONS, isForced, { columns: 'COUNT(*) AS total' });
  const [newest] = await control.select(EXCEPTIONS, sql`recvq = ${queue} AND status <> 'overruled'`, {
    columns: 'MAX(exception_id) AS id',
  });
  return { forced: Number(forced!.total), newest: Number(newest!.id) };
}

export async function scheduleConditions(connections: Connections, schedule: Schedule) {
  const found = new Conditions();
  const run = await lastOutcome(await connections.control(schedule.database), schedule);
  if (run && run.state !== 'succeeded') {
    const what = run.state === 'missed' ? 'missed its time' : `failed at step ${run.step}`;
    const remedy = `See: ${command(connections.config, 'schedule', 'list')}`;
    found.add('schedule', schedule.name, `The schedule ${schedule.name} ${what}.`, remedy, run.number);
  }
  return found.all;
}
