import type { Database } from '../engines/engine.ts';
import { pause } from '../runtime/scope.ts';

const RETRY_MS = 500;

export const captureLease = (installationId: string) => `capture ${installationId}`;
export const applyLease = (controlSchema: string, queue: string) => `apply ${controlSchema} ${queue}`;

/** Stands by for as long as another process holds the lease. */
export async function acquireLease(
  db: Database,
  name: string,
  signal: AbortSignal,
  onStandby: () => void,
): Promise<void> {
  for (let first = true; !(await db.tryLease(name)); first = false) {
    if (first) onStandby();
    await pause(RETRY_MS, signal);
    signal.throwIfAborted();
  }
}
