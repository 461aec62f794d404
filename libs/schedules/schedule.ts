import type { Config } from '../config/config.ts';
import { actionOf, ownerOf, type ScheduleSettings } from '../config/schedules.ts';
import type { Side } from '../control/layout.ts';
import { UsageError } from '../model/errors.ts';
import { stoppedBy, wasAskedFor } from '../model/subscription.ts';

/** Its record is kept with what its first step is about: at that map's target, or at that publication's source. */
export interface Schedule extends ScheduleSettings {
  name: string;
  database: string;
  side: Side;
  queue: string;
}

export function schedulesOf({ schedules, queueMaps, publications }: Config): Schedule[] {
  const names = (senders: { name: string }[]) => senders.map(({ name }) => name);
  return Object.entries(schedules).map(([name, settings]) => {
    const owner = ownerOf(actionOf(settings.steps[0]!).subject, names(queueMaps), names(publications));
    const map = queueMaps.find((one) => one.name === owner);
    if (map) return { ...settings, name, database: map.target, side: 'target', queue: map.queue };
    const { source, queue } = publications.find((one) => one.name === owner)!;
    return { ...settings, name, database: source, side: 'source', queue };
  });
}

export function findSchedule(config: Config, name: string): Schedule {
  const found = schedulesOf(config).find((schedule) => schedule.name === name);
  if (found) return found;
  const known = Object.keys(config.schedules).join(', ') || 'none';
  throw new UsageError(`There is no schedule "${name}".`, `The configuration has: ${known}.`);
}

const BY_SCHEDULE = 'the schedule';

export const stopReason = ({ name }: Schedule) => stoppedBy(`${BY_SCHEDULE} ${name}`);
export const isScheduledStop = (reason: string | null) => wasAskedFor(reason, BY_SCHEDULE);
