import type { Config } from '../config/config.ts';
import { FILE_INSTALLATION } from '../config/read-file.ts';
import { formatPosition } from '../model/position.ts';
import { outOfSyncReason, type Subscription } from '../model/subscription.ts';
import type { Stop } from './receive-queues.ts';
import { type SendQueue, UNREADABLE_LOG } from './send-queues.ts';

/** A command line that can be pasted into a shell. */
export function command(config: Config, ...words: string[]): string {
  const quoted = words.map((word) => (/^[\w./:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`));
  return `qrelay ${quoted.join(' ')}${config.commandSuffix}`;
}

export function wayPastStop(config: Config, map: string, { cause, position }: Stop): string {
  const start = command(config, 'start', map);
  if (cause === 'operator') return `To go on: ${start}`;
  if (cause === 'gap' || cause === 'rewound') return `To load its tables again: ${command(config, 'refresh', map)}`;
  if (position === undefined) return `Mend the cause, then: ${start}`;
  const skip = command(config, 'queue', 'skip', map, '--position', formatPosition(position));
  return `Look with: ${command(config, 'queue', 'peek', map)} ; mend the cause, then: ${start} ; or give the transaction up: ${skip}`;
}

/** What keeps a queue map from catching up until someone acts, each with the commands that get past it. */
export function obstacles(
  config: Config,
  map: string,
  stop: Stop | undefined,
  subscriptions: Subscription[],
  sent?: SendQueue,
): string[] {
  if (sent?.detached)
    return [`${map} is out of sync: ${sent.detached}. To load it again: ${command(config, 'refresh', map)}`];
  const found = stop ? [`${map} is stopped. ${stop.reason} ${wayPastStop(config, map, stop)}`] : [];
  const lost = new Map(sent?.subscriptions.flatMap((one) => (one.outOfSync ? [[one.name, one] as const] : [])));
  const reload = (name: string) => `To load it again: ${command(config, 'refresh', `${map}/${name}`)}`;
  for (const { name, state, stateInfo } of subscriptions) {
    if (state !== 'stopped' || lost.has(name)) continue;
    if (outOfSyncReason(stateInfo))
      found.push(`${name} is out of sync: ${outOfSyncReason(stateInfo)}. ${reload(name)}`);
    else found.push(`${name} is stopped. ${stateInfo ?? ''} To go on: ${command(config, 'start', `${map}/${name}`)}`);
  }
  const prune = `To end its subscription, take it out of the file if it is named there, and run: ${config.installation === FILE_INSTALLATION ? command(config, 'setup', '--prune') : 'qrelay replicate SOURCE_URL TARGET_URL --prune'}`;
  for (const { name, outOfSync, isGone } of lost.values())
    found.push(`${name} is out of sync: ${outOfSync}. ${isGone ? prune : reload(name)}`);
  for (const [name, reason] of Object.entries(sent?.leftOut ?? {}))
    found.push(`${name} is new, and cannot be captured. ${reason}`);
  if (sent?.stateInfo?.startsWith(UNREADABLE_LOG)) found.push(`${map} is held up. ${sent.stateInfo}`);
  return found;
}
