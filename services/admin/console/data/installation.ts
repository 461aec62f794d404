import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { User } from '../../schemas/session.ts';
import type { MapStatus, Status, Topology } from '../../schemas/status.ts';
import { useQuery } from './use-query.ts';
import type { Resource } from './use-resource.ts';

/** What every view may need, read once for all of them. */
export interface Installation {
  user: User;
  topology: Topology;
  status: Resource<Status>;
}

export const InstallationContext = createContext<Installation | undefined>(undefined);

export const useInstallation = () => useContext(InstallationContext)!;

/** The shapes in which changes come back to where they were written. */
export const LOOPS = ['bidirectional', 'peers', 'two-way', 'ring'];

export type QueueMap = Topology['queueMaps'][number];

/** The queue map that the address names, or else the first. There is none where all is publications. */
export function useChosenMap(): QueueMap | undefined {
  const { queueMaps } = useInstallation().topology;
  const [query] = useQuery();
  return queueMaps.find(({ name }) => name === query.map) ?? queueMaps[0];
}

/** A pause is a stop that only its reason tells apart. */
export function mapStatusOf(status: Status | undefined, name?: string): MapStatus | undefined {
  const map = status?.queueMaps.find((one) => one.name === name);
  return map?.reason?.startsWith('Paused') ? { ...map, state: 'paused' } : map;
}

export function useMapStatus(name?: string) {
  return mapStatusOf(useInstallation().status.data, name);
}
