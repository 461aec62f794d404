import { randomUUID } from 'node:crypto';
import { formatPosition, type Position, parsePosition } from '../model/position.ts';
import { isoMicros, type Micros } from '../model/time.ts';
import { type Control, instant } from './control.ts';
import { LIMITS } from './job-layout.ts';

/** At an `end` the queue stops. At a `hold` apply only waits, and only while someone has the hold's lease. */
export type LimitPurpose = 'hold' | 'end';

/** Apply takes no transaction after the position, or none that was committed after the time. */
export interface Bound {
  position?: Position;
  time?: Micros;
}

export interface Limit extends Bound {
  token: string;
  /** Apply keeps to it. */
  seen: boolean;
}

export function describeEnd({ position, time }: Bound): string {
  return time === undefined ? formatPosition(position!) : isoMicros(time);
}

export const holdLease = (controlSchema: string, queue: string) => `hold ${controlSchema} ${queue}`;

export async function readLimits(control: Control, queue: string): Promise<Partial<Record<LimitPurpose, Limit>>> {
  const columns = `purpose, token, seen, limit_lsn, ${control.session.dialect.micros('limit_time')} AS limit_micros`;
  const rows = await control.select(LIMITS, { recvq: queue }, { columns });
  return Object.fromEntries(
    rows.map((row) => [
      row.purpose,
      {
        token: row.token,
        seen: row.seen === 'Y',
        position: row.limit_lsn ? parsePosition(row.limit_lsn) : undefined,
        time: row.limit_micros ? Number(row.limit_micros) : undefined,
      },
    ]),
  );
}

/** Replaces any limit with that purpose. Returns the new one's token. */
export async function setLimit(control: Control, queue: string, purpose: LimitPurpose, { position, time }: Bound) {
  const token = randomUUID();
  await control.delete(LIMITS, { recvq: queue, purpose });
  const limit_lsn = position === undefined ? null : formatPosition(position);
  await control.insert(LIMITS, [{ recvq: queue, purpose, token, limit_lsn, limit_time: instant(time) }]);
  return token;
}

export async function moveLimit(control: Control, token: string, position: Position): Promise<void> {
  await control.update(LIMITS, { limit_lsn: formatPosition(position) }, { token });
}

export async function markLimitSeen(control: Control, token: string): Promise<void> {
  await control.update(LIMITS, { seen: 'Y' }, { token });
}

export async function removeLimit(control: Control, token: string): Promise<boolean> {
  return (await control.delete(LIMITS, { token })) > 0;
}
