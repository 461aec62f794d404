import type { MapStatus, Status } from '../../../schemas/status.ts';

export const stateOf = (running: boolean | null | undefined) =>
  running ? 'running' : running === false ? 'down' : 'unknown';

export const captureOf = ({ sources }: Status, database: string) => sources.find(({ name }) => name === database);

/** The first thing that keeps a queue map's changes from arriving, or else `active`. */
export function flowStateOf(status: Status, map: MapStatus | undefined): string {
  if (map?.state !== 'active') return map?.state ?? 'unknown';
  const services = [captureOf(status, map.source)?.captureRunning, map.applyRunning].map(stateOf);
  const tables = map.subscriptions.map(({ state }) => state);
  return (
    ['down', 'unknown', 'out-of-sync', 'stopped', 'loading'].find((one) => [...services, ...tables].includes(one)) ??
    'active'
  );
}
