import {
  type Signal,
  STATE_CODES,
  type Subscription,
  type SubscriptionState,
  stoppedBy,
} from '../model/subscription.ts';
import { type Control, stateFields } from './control.ts';
import { revise } from './receive-queues.ts';
import { readSubscriptions, TARGETS } from './targets.ts';

/** Moves the subscription on, unless its state has changed since it was read. */
export async function changeState(
  control: Control,
  queue: string,
  { name, state }: Pick<Subscription, 'name' | 'state'>,
  to: SubscriptionState,
  info?: string,
): Promise<boolean> {
  const match = { recvq: queue, subname: name, state: STATE_CODES[state] };
  // The queue's row is locked first everywhere, so that two changes cannot deadlock.
  await revise(control, queue);
  return (await control.update(TARGETS, stateFields(STATE_CODES[to], info), match)) === 1;
}

/** Where `start` takes a subscription, if anywhere. Starting one that awaits an external load declares it loaded. */
export function stateOnStart({ state, load, loadPosition, owesLoad }: Subscription): SubscriptionState | undefined {
  if (state === 'external-load') return 'draining';
  if (state !== 'stopped') return undefined;
  if (owesLoad) return 'loading';
  if (loadPosition !== null || load === 'none') return 'draining';
  return load === 'external' ? 'external-load' : 'loading';
}

export async function obeySignal(
  control: Control,
  queue: string,
  { subtype, subscription: name }: Signal,
): Promise<void> {
  const subscription = (await readSubscriptions(control, queue)).find((candidate) => candidate.name === name);
  if (!subscription) return;
  if (subtype === 'CAPSTOP') await changeState(control, queue, subscription, 'stopped', stoppedBy('a CAPSTOP signal'));
  else if (subscription.state === (subtype === 'LOADDONE' ? 'external-load' : 'stopped')) {
    await changeState(control, queue, subscription, stateOnStart(subscription)!);
  }
}
