import { upstreamFirst } from '../config/config.ts';
import type { Connections } from '../control/connections.ts';
import { DatabaseError } from '../engines/engine.ts';
import type { Senders } from './one-source.ts';
import type { SetupOptions } from './options.ts';
import { Plan } from './plan.ts';
import { Rehearsal } from './rehearsal.ts';
import { isFed, planStages, sourcesOf } from './stages.ts';

/**
 * Yields the plans that bring the databases and the broker into line with the configuration. There is one, unless a
 * map reads what another writes: the downstream plan can be made only once the upstream one has run. Even then, the
 * first plan is refused with the faults of all.
 */
export async function* planSetup(connections: Connections, options: SetupOptions): AsyncGenerator<Plan> {
  const senders = await lockSenders(connections, options);
  const isStaged = sourcesOf(senders).some((name) => isFed(name, senders.maps));
  const whole = isStaged ? await rehearse(connections, senders, options) : undefined;
  if (whole?.isRefused) yield whole;
  else yield* planStages(connections, senders, options);
}

/** All that `planSetup` would do and refuse, as one plan. It is to be shown, and not run. */
export async function previewSetup(connections: Connections, options: SetupOptions): Promise<Plan> {
  return rehearse(connections, await lockSenders(connections, options), options);
}

async function rehearse(connections: Connections, senders: Senders, options: SetupOptions): Promise<Plan> {
  const rehearsal = new Rehearsal(connections);
  const whole = new Plan();
  for await (const stage of planStages(rehearsal, senders, options, { isRehearsal: true })) {
    await rehearsal.pass(stage);
    whole.append(stage);
  }
  for (const name of whole.isRefused ? [] : rehearsal.capturingForeseen)
    whole.notices.push(`Some tables that ${name} is to send do not exist yet, so not all their steps can be shown.`);
  return whole;
}

/** Returns the queue maps and publications that the options are about. */
async function lockSenders(
  connections: Connections,
  { side, script, refresh, define }: SetupOptions,
): Promise<Senders> {
  const { config } = connections;
  const only = refresh ?? define;
  const isChosen = ({ name }: { name: string }) =>
    script ? script.senders.includes(name) : !only || only.map === name;
  const senders = {
    maps: upstreamFirst(config.queueMaps.filter(isChosen)),
    publications: side === 'target' ? [] : config.publications.filter(isChosen),
  };
  // A script holds the locks already.
  if (!script)
    await lockDatabases(connections, [
      ...(side === 'target' ? [] : sourcesOf(senders)),
      ...(side === 'source' ? [] : senders.maps.map(({ target }) => target)),
    ]);
  return senders;
}

/** Two setups at once, as when replicas start together, take turns. Every database out of reach is reported. */
export async function lockDatabases(connections: Connections, names: string[]): Promise<void> {
  const plan = new Plan();
  const byIdentity = new Map<string, string>();
  for (const name of new Set(names)) {
    try {
      byIdentity.set(await (await connections.control(name)).session.identity(), name);
    } catch (error) {
      if (!(error instanceof DatabaseError)) throw error;
      plan.refuse(name, { problem: error.message, remedy: '' });
    }
  }
  plan.throwIfRefused();
  for (const identity of [...byIdentity.keys()].sort()) {
    const control = await connections.control(byIdentity.get(identity)!);
    await control.session.lock(`setup ${control.schema}`);
  }
}
