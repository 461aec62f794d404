import pRetry from 'p-retry';
import { QrelayError } from '../../model/errors.ts';
import { hasState, LOCK_NOT_AVAILABLE } from '../engine.ts';

export const PATIENCE_SECONDS = 60;

/** Asks again for as long as `attempt` gives up on a lock. Throws its last failure after `seconds`. */
export function whenUnlocked<T>(attempt: () => Promise<T>, pauseMs: number, seconds = PATIENCE_SECONDS): Promise<T> {
  return pRetry(attempt, {
    shouldRetry: ({ error }) => hasState(error, LOCK_NOT_AVAILABLE),
    retries: Number.POSITIVE_INFINITY,
    factor: 1,
    minTimeout: pauseMs,
    maxRetryTime: seconds * 1000,
  });
}

/** `whose` is a sentence that names those transactions, or says how to find them. */
export function heldUpError(step: string, whose: string): QrelayError {
  return new QrelayError(
    `Open transactions held up this step for ${PATIENCE_SECONDS} seconds: ${step}. ${whose}`,
    'Try again once they have ended.',
  );
}
