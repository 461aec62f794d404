import type { Config } from '../config/config.ts';
import { Connections } from '../control/connections.ts';
import type { Control } from '../control/control.ts';
import { requireControlTables } from '../control/migrate.ts';
import { type Database, LEASE_SECONDS } from '../engines/engine.ts';
import type { Scope } from '../runtime/scope.ts';
import type { Schedule } from './schedule.ts';

export const KEEP_LEASE_MS = (LEASE_SECONDS * 1000) / 4;

export const scheduleLease = ({ schema }: Control, { queue, name }: Schedule) => `schedule ${schema} ${queue} ${name}`;

/** Holds the schedule's lease for as long as the scope lasts, and ends the scope if it is lost. */
export async function tryScheduleLease(
  scope: Scope,
  config: Config,
  schedule: Schedule,
): Promise<{ control: Control<Database>; isHeld: boolean }> {
  const control = await scope.own(new Connections(config)).control(schedule.database);
  await requireControlTables(control, schedule.side);
  const isHeld = await control.session.tryLease(scheduleLease(control, schedule));
  if (isHeld) scope.every(KEEP_LEASE_MS, () => control.session.hasSchema(control.storedSchema));
  return { control, isHeld };
}
