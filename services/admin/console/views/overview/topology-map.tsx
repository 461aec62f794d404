import { Database, Layers, Radio, Send } from 'lucide-preact';
import type { Status } from '../../../schemas/status.ts';
import { withQuery } from '../../data/api.ts';
import { count, lag } from '../../data/format.ts';
import { mapStatusOf, useInstallation } from '../../data/installation.ts';
import { Directions } from './directions.tsx';
import { stateOf } from './flow-state.ts';
import { Hop } from './hop.tsx';
import { Network } from './network.tsx';
import { Stop } from './stop.tsx';

/** One line for each queue map and publication. Maps that meet are drawn as a network instead. */
export function TopologyMap({ status }: { status: Status }) {
  const { topology } = useInstallation();
  const isNetwork = topology.shapes.length > 0;
  const database = (name: string, reached: boolean) => (
    <Stop
      icon={Database}
      name={name}
      note={topology.databases.find((one) => one.name === name)?.place ?? ''}
      state={reached ? undefined : 'unknown'}
    />
  );
  const capture = (source: string) => {
    const running = status.sources.find(({ name }) => name === source)?.captureRunning;
    return (
      <>
        {database(source, typeof running === 'boolean')}
        <Hop name="Capture" state={stateOf(running)} />
      </>
    );
  };
  return (
    <div class="scroller">
      {isNetwork && <Network status={status} />}
      {isNetwork && <Directions status={status} />}
      {(isNetwork ? [] : topology.queueMaps).map(({ name, source, target }) => {
        const map = mapStatusOf(status, name);
        const flows = map?.applyRunning && map.state === 'active';
        return (
          <div class="route" key={name}>
            {capture(source)}
            <Stop
              icon={Layers}
              name={name}
              note={topology.broker ? `${count(map?.depth)} waiting` : 'embedded queue'}
              state={map?.state}
              href={withQuery('/queues', { map: name })}
            />
            <Hop
              name="Apply"
              state={map?.applyRunning && !flows ? 'idle' : stateOf(map?.applyRunning)}
              note={flows && map.lagSeconds !== null ? `${lag(map.lagSeconds)} behind` : undefined}
            />
            {database(target, map?.state !== 'unknown')}
          </div>
        );
      })}
      {topology.publications.map(({ name, source, format }) => {
        const publication = status.publications.find((one) => one.name === name);
        const state = publication?.state ?? 'unknown';
        return (
          <div class="route" key={name}>
            {capture(source)}
            <Stop icon={Radio} name={name} note={`${format.toUpperCase()} events`} state={state} href="/queues" />
            <Hop
              name="Publish"
              state={
                state === 'active' && status.sources.some((one) => one.name === source && one.captureRunning)
                  ? 'running'
                  : 'idle'
              }
            />
            <Stop icon={Send} name="Consumers" note={publication?.destination ?? ''} />
          </div>
        );
      })}
    </div>
  );
}
