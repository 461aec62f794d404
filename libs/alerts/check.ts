import type { AlertSettings } from '../config/alerts.ts';
import { type Config, sendersOf, sourceNames } from '../config/config.ts';
import type { Connections } from '../control/connections.ts';
import type { SendQueue } from '../control/send-queues.ts';
import { messageOf, UsageError } from '../model/errors.ts';
import { schedulesOf } from '../schedules/schedule.ts';
import { openTransport } from '../transport/open.ts';
import { mapConditions, scheduleConditions, seeStatus, sourceConditions } from './conditions.ts';
import type { Condition, Finding } from './ledger.ts';
import { inTime, type Outpost } from './outpost.ts';

/** Looks at every part by itself, so that one that cannot be seen hides no other. */
export async function check(config: Config, settings: AlertSettings, outposts: Outpost[]): Promise<Finding[]> {
  const findings: Finding[] = [];
  const troubles = new Map(outposts.flatMap(({ name, trouble }) => (trouble ? [[`database ${name}`, trouble]] : [])));
  const look = async (part: string, database: string, read: (connections: Connections) => Promise<Condition[]>) => {
    const finding: Finding = { part };
    findings.push(finding);
    const { connections, isReached } = outposts.find(({ name }) => name === database)!;
    if (!isReached) return;
    try {
      finding.conditions = (await inTime(read(connections))).filter(({ kind }) => !settings.ignore?.includes(kind));
    } catch (error) {
      troubles.set(`database ${database}`, messageOf(error));
    }
  };

  const queues = new Map<string, SendQueue>();
  await Promise.all([
    ...sourceNames(config).map((name) => look(`source ${name}`, name, (via) => sourceConditions(via, name, queues))),
    ...schedulesOf(config).map((one) =>
      look(`schedule ${one.name}`, one.database, (via) => scheduleConditions(via, one)),
    ),
    inTime(askBroker(config)).catch((error) => troubles.set('broker', messageOf(error))),
  ]);
  await Promise.all(
    config.queueMaps.map((map) =>
      look(`map ${map.name}`, map.target, (via) => mapConditions(via, map, settings, queues.get(map.queue))),
    ),
  );
  const conditions = [...(settings.ignore?.includes('down') ? [] : troubles)].map(
    ([subject, trouble]): Condition => ({
      kind: 'down',
      subject,
      summary: `The ${subject} cannot be checked.`,
      remedy: `${trouble}\n${seeStatus(config)}`,
    }),
  );
  return [...findings, { part: 'servers', conditions }];
}

/** A process that was not given the broker's URL learns of its loss from capture and apply. */
async function askBroker(config: Config): Promise<void> {
  try {
    if (config.broker) await (await openTransport(config)).depth(sendersOf(config)[0]!.queue);
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
  }
}
