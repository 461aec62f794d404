import { messageOf, UsageError } from '../model/errors.ts';
import type { Logger } from './log.ts';
import { pause, Scope } from './scope.ts';

const FIRST_DELAY_MS = 100;
const LONGEST_DELAY_MS = 3000;
const REPEAT_WARNING_MS = 60_000;

/** Ends the process instead of being retried. */
export class FatalError extends Error {}

/**
 * Runs one session after another until the signal aborts. Every session starts from what is stored, so the way
 * back from an outage is the way back from a kill.
 */
export async function supervise(
  signal: AbortSignal,
  log: Logger,
  session: (scope: Scope) => Promise<void>,
  setReady: (ready: false) => void = () => {},
): Promise<void> {
  let delayMs = FIRST_DELAY_MS;
  let warned = { message: '', at: 0 };
  setReady(false);
  while (!signal.aborted) {
    const startedAt = Date.now();
    try {
      await Scope.run(signal, session);
    } catch (error) {
      if (error instanceof FatalError || error instanceof UsageError) throw error;
      setReady(false);
      const message = messageOf(error);
      if (message !== warned.message || Date.now() - warned.at > REPEAT_WARNING_MS) {
        log.warn(`${message} (retrying)`);
        log.debug({ stack: (error as Error).stack }, 'session failed');
        warned = { message, at: Date.now() };
      }
      delayMs = Date.now() - startedAt > LONGEST_DELAY_MS ? FIRST_DELAY_MS : Math.min(delayMs * 2, LONGEST_DELAY_MS);
      await pause(delayMs * (0.5 + Math.random() / 2), signal);
    }
  }
}
