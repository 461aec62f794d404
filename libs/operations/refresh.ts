import { command, obstacles } from '../control/advice.ts';
import { Connections } from '../control/connections.ts';
import { awaitApply, type Named, openTarget } from '../control/lookup.ts';
import { changeState } from '../control/subscription-states.ts';
import { readSubscriptions, TARGETS } from '../control/targets.ts';
import { QrelayError } from '../model/errors.ts';
import { isPending } from '../model/subscription.ts';
import { pause } from '../runtime/scope.ts';
import type { Plan } from '../setup/plan.ts';
import { planSetup } from '../setup/setup.ts';

const POLL_MS = 200;

export interface RefreshOptions {
  /** Someone else loads the tables, and says when that is done. */
  external?: boolean;
  /** Only clears the out-of-sync mark. */
  keepRows?: boolean;
}

export async function* planRefresh(connections: Connections, named: Named, { external, keepRows }: RefreshOptions) {
  const { map, subscription } = named;
  const refresh = { map: map.name, subscription: subscription?.name, keepRows: keepRows || external };
  for await (const plan of planSetup(connections, { refresh })) {
    if (external) await planExternalLoad(connections, named, plan);
    yield plan;
  }
}

async function planExternalLoad(connections: Connections, { map, subscription }: Named, plan: Plan): Promise<void> {
  const { control } = await openTarget(connections, map);
  for (const one of subscription ? [subscription] : await readSubscriptions(control, map.queue)) {
    const { name, key, state, owesLoad } = one;
    if (key.length === 0 || state === 'loading' || owesLoad) {
      plan.refuse(name, {
        problem: key.length === 0 ? 'An external load needs a key.' : 'Its own load has not finished.',
        remedy: `Use: ${command(connections.config, 'refresh', `${map.name}/${name}`)}`,
      });
    }
    const done = command(connections.config, 'start', `${map.name}/${name}`);
    plan.does(map.target, `Keep the changes of ${name} while you load it, until LOADDONE or: ${done}`, () =>
      control.transaction(async (inside) => {
        if (!(await changeState(inside, map.queue, one, 'external-load')))
          throw new QrelayError(`${name} changed state just now.`, 'Try again.');
        await inside.update(TARGETS, { load_id: null, load_lsn: null }, { recvq: map.queue, subname: name });
      }),
    );
  }
  plan.does(map.target, '', async () => {
    if (!(await awaitApply(control, map.queue)))
      throw new QrelayError('Apply is still writing to the tables.', 'Run this again before you load them.');
  });
}

/** The load then shows as a job. Uses connections of its own, since setup's lock lasts as long as they do. */
export function startRefresh({ config }: Connections, named: Named, options: RefreshOptions = {}): Promise<void> {
  return Connections.use(config, async (own) => {
    for await (const plan of planRefresh(own, named, options)) await plan.run(() => {});
  });
}

/** Empties and loads the tables, and returns once they are active again. An abort leaves the load running. */
export async function refresh(
  connections: Connections,
  named: Named,
  { signal = new AbortController().signal }: { signal?: AbortSignal } = {},
): Promise<void> {
  await startRefresh(connections, named);
  for (const { map, subscription } = named; ; await pause(POLL_MS, signal)) {
    signal.throwIfAborted();
    const { control, stored } = await openTarget(connections, map);
    const tables = (await readSubscriptions(control, map.queue)).filter(
      ({ name }) => name === (subscription?.name ?? name),
    );
    const found = obstacles(connections.config, map.name, stored.stop, tables);
    if (found.length > 0) throw new QrelayError(found.join('\n'));
    if (!tables.some(isPending)) return;
  }
}

/** Has capture publish the rows of one table, or of all. */
export async function requestSnapshot(
  connections: Connections,
  publication: string,
  subscription?: string,
): Promise<void> {
  for await (const plan of planSetup(connections, { refresh: { map: publication, subscription } }))
    await plan.run(() => {});
}
