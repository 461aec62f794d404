import type { Config } from '../config/config.ts';
import type { Stop } from '../control/receive-queues.ts';
import type { SendQueue } from '../control/send-queues.ts';
import { formatPosition } from '../model/position.ts';
import type { Subscription } from '../model/subscription.ts';

/** A command line that can be pasted into a shell. */
export function command(config: Config, ...words: string[]): string {
  const quoted = words.map((word) => (/^[\w./:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`));
  return `qrelay ${quoted.join(' ')}${config.commandSuffix}`;
}

export function wayPastStop(config: Config, map: string, { cause, position }: Stop): string {
  const start = command(config, 'start', map);
  if (cause === 'operator') return `To go on: ${start}`;
  if (cause === 'gap') return `To load its tables again: ${command(config, 'refresh', map)}`;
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
  const found = stop ? [`${map} is stopped. ${stop.reason} ${wayPastStop(config, map, stop)}`] : [];
  for (const { name, state, stateInfo } of subscriptions) {
    if (state === 'stopped')
      found.push(`${name} is stopped. ${stateInfo ?? ''} To go on: ${command(config, 'start', `${map}/${name}`)}`);
  }
  for (const { name, outOfSync } of sent?.subscriptions ?? []) {
    if (outOfSync)
      found.push(
        `${name} is out of sync: ${outOfSync}. To load it again: ${command(config, 'refresh', `${map}/${name}`)}`,
      );
  }
  return found;
}
