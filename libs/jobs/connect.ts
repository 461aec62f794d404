import { readJunction, Trail } from '../changes/trail.ts';
import { databaseOf } from '../config/config.ts';
import { Control } from '../control/control.ts';
import { readInstallation } from '../control/installations.ts';
import { NotSetUp, requireControlTables } from '../control/migrate.ts';
import { readReceiveQueue } from '../control/receive-queues.ts';
import { readSendQueues } from '../control/send-queues.ts';
import type { Database } from '../engines/engine.ts';
import { connect, connectWriter } from '../engines/registry.ts';
import type { RowWriter } from '../engines/target.ts';
import type { Subscription } from '../model/subscription.ts';
import type { JobContext } from './job.ts';

export async function connectSource({ config, map, scope }: JobContext): Promise<Database> {
  return scope.own(await connect(databaseOf(config, map.source).url()));
}

export async function openWriter({ config, map, scope, lease }: JobContext): Promise<RowWriter> {
  return scope.own(await connectWriter(databaseOf(config, map.target).url(), { lease }));
}

/** How the source knows the job's queue map. */
export async function readCapture({ config, map }: Pick<JobContext, 'config' | 'map'>, source: Database) {
  const control = new Control(source, config.controlSchema);
  await requireControlTables(control, 'source');
  const installation = await readInstallation(control, config.installation);
  const sent =
    installation && (await readSendQueues(control, installation.id)).find(({ queue }) => queue === map.queue);
  if (!installation || !sent) throw new NotSetUp(`The source does not capture ${map.name} yet.`, 'Run `qrelay setup`.');
  return { installation, sent };
}

/** What marks the job's writes as replicated, if anyone reads the target's log. */
export async function trailOf(
  { control, map }: Pick<JobContext, 'control' | 'map'>,
  subscription: Subscription,
): Promise<Trail | undefined> {
  const junction = await readJunction(control, (await readReceiveQueue(control, map.queue))?.installation, [
    subscription,
  ]);
  return junction && new Trail(junction);
}
