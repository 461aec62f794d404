/** Microseconds since 1970, UTC. For commit times only: column values are never parsed. */
export type Micros = number;

export function isoMicros(time: Micros): string {
  const fraction = String(time % 1_000_000).padStart(6, '0');
  return `${new Date(Math.floor(time / 1000)).toISOString().slice(0, 19)}.${fraction}Z`;
}
