import type { ALERT_KINDS, AlertSettings } from '../config/alerts.ts';

export type AlertKind = (typeof ALERT_KINDS)[number];

/** Something that is wrong now. Its words leave the building, so they quote nothing that a row could have supplied. */
export interface Condition {
  kind: AlertKind;
  subject: string;
  summary: string;
  remedy: string;
  /** Rises when there is more to tell, as with each new exception. */
  mark?: number;
}

/** What one look at one part found. With no `conditions`, the part was out of sight. */
export interface Finding {
  part: string;
  conditions?: Condition[];
}

/** Times are milliseconds since 1970. */
export interface Alert extends Condition {
  part: string;
  state: 'pending' | 'firing' | 'resolved';
  since: number;
  /** How many checks have seen it while it was pending. */
  sightings: number;
  clearSince?: number;
  /** When it last gave rise to a notice, and its mark then. */
  noticeAt?: number;
  noticeMark?: number;
  /** How often it has come back soon after a recovery. */
  relapses: number;
  /** The channels that have not had the latest notice. */
  owed: string[];
}

export type Timing = Pick<
  AlertSettings,
  'checkSeconds' | 'holdSeconds' | 'clearSeconds' | 'updateMinutes' | 'repeatHours'
>;

const HOUR_MS = 3_600_000;
const UNDELIVERED_MS = 24 * HOUR_MS;

/** These have happened, and will not pass by themselves as a restart does. */
const AT_ONCE: AlertKind[] = ['out-of-sync', 'exceptions', 'schedule'];

export const keyOf = ({ kind, subject }: Condition) => `${kind} ${subject}`;

/**
 * The alerts after one more check. Each holds only its latest notice, so a channel that was out of reach gets the
 * present state of things and not a backlog.
 */
export function advance(
  alerts: Alert[],
  findings: Finding[],
  timing: Timing,
  channels: string[],
  now: number,
): Alert[] {
  const unseen = new Set(findings.filter(({ conditions }) => !conditions).map(({ part }) => part));
  const present = new Map(
    findings.flatMap(({ part, conditions = [] }) => conditions.map((one) => [keyOf(one), { ...one, part }] as const)),
  );
  const known = new Map(alerts.map((alert) => [keyOf(alert), alert]));
  const notify = (alert: Alert, state: Alert['state']): Alert => ({
    ...alert,
    state,
    noticeAt: now,
    noticeMark: alert.mark,
    owed: channels,
  });

  function whilePresent(condition: Condition & { part: string }, old: Alert | undefined): Alert {
    const fresh = { state: 'pending' as const, since: now, sightings: 0, relapses: 0, owed: [] };
    const alert: Alert = { ...fresh, ...old, ...condition, clearSince: undefined };
    if (alert.state === 'firing') {
      const quietMs = now - alert.noticeAt!;
      const hasNews = (alert.mark ?? 0) > (alert.noticeMark ?? 0) && quietMs >= timing.updateMinutes * 60_000;
      const isOverdue = timing.repeatHours > 0 && quietMs >= timing.repeatHours * HOUR_MS;
      return hasNews || isOverdue ? notify(alert, 'firing') : alert;
    }
    // Sightings are counted, not time, so that two short outages do not add up to the gap between them.
    const heldSeconds = alert.sightings * timing.checkSeconds;
    if (heldSeconds < timing.holdSeconds && !AT_ONCE.includes(alert.kind))
      return { ...alert, sightings: alert.sightings + 1 };
    const relapse = alert.state === 'resolved' && { since: now - heldSeconds * 1000, relapses: alert.relapses + 1 };
    return notify({ ...alert, ...relapse, sightings: 0 }, 'firing');
  }

  function whileAbsent(old: Alert): Alert[] {
    const alert = { ...old, clearSince: old.clearSince ?? now };
    // Each relapse makes the next recovery take longer to believe, which is what silences flapping.
    const baseMs = timing.clearSeconds * 1000;
    const dampedMs = Math.min(Math.max(baseMs, timing.checkSeconds * 1000) * 4 ** alert.relapses, HOUR_MS);
    const neededMs = alert.state === 'firing' && alert.relapses > 0 ? Math.max(baseMs, dampedMs) : baseMs;
    if (now - alert.clearSince < neededMs) return [alert];
    if (alert.state === 'pending') return [];
    if (alert.state === 'firing') return [notify(alert, 'resolved')];
    const keptMs = alert.owed.length > 0 ? UNDELIVERED_MS : HOUR_MS;
    return now - alert.noticeAt! < keptMs ? [{ ...alert, sightings: 0 }] : [];
  }

  return [...new Set([...known.keys(), ...present.keys()])].flatMap((key) => {
    const [old, condition] = [known.get(key), present.get(key)];
    if (condition) return [whilePresent(condition, old)];
    return unseen.has(old!.part) ? [old!] : whileAbsent(old!);
  });
}
