import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

const EVERY_BYTES = 32 * 1024 * 1024;

let collect: (() => void) | undefined;
let handledBytes = 0;

/**
 * Call after each piece of a long stream. Left alone, a thread lets the spent pieces pile up to several times what is
 * live, and collecting while little is live takes only milliseconds.
 */
export function dropSpent(bytes: number): void {
  handledBytes += bytes;
  if (handledBytes < EVERY_BYTES) return;
  handledBytes = 0;
  setFlagsFromString('--expose-gc');
  collect ??= runInNewContext('gc') as () => void;
  collect();
}
