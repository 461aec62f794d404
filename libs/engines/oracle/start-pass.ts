import { messageOf, QrelayError } from '../../model/errors.ts';
import { pause } from '../../runtime/scope.ts';
import { fault, hasState } from '../engine.ts';
import { LOG_UNAVAILABLE } from './errors.ts';
import type { Miner } from './miner.ts';
import { findGap, horizonOf, listLogs, type Pass, planPass, type RedoThread } from './redo-logs.ts';
import type { Scn } from './scn.ts';

const ATTEMPTS = 5;
const RETRY_MS = 100;

/** Starts LogMiner on what follows the SCN. A log switch can make a log seem missing, so the logs are listed anew. */
export async function startPass(miner: Miner, threads: RedoThread[], after: Scn, signal: AbortSignal): Promise<Pass> {
  for (let attempt = 1; ; await pause(RETRY_MS * attempt++, signal)) {
    const logs = await listLogs(miner.connection, after);
    const gap = findGap(threads, logs, after);
    const pass = planPass(logs, after, horizonOf(threads));
    try {
      if (gap) throw fault(LOG_UNAVAILABLE, `The source lacks ${gap} of its redo.`);
      await miner.start(pass);
      return pass;
    } catch (error) {
      if (!hasState(error, LOG_UNAVAILABLE)) throw error;
      if (attempt === ATTEMPTS) throw new QrelayError(messageOf(error), 'Restore the archived log with RMAN.');
    }
  }
}
