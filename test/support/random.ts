import { createHash } from 'node:crypto';

/** Whole numbers below a bound, the same for the same seed. */
export function seededIntegers(seed: number): (below: number) => number {
  let drawn = 0;
  return (below) => createHash('sha256').update(`${seed} ${drawn++}`).digest().readUIntBE(0, 6) % below;
}
