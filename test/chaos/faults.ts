import { setTimeout } from 'node:timers/promises';
import { SERVICES, type Site } from './site.ts';

export interface Fault {
  name: string;
  weight: number;
  /** Faults on the same thing do not overlap. */
  on: string;
  /** Returns once whatever it took down has been started again. The rest is qrelay's to mend. */
  inflict(below: (bound: number) => number): Promise<unknown>;
}

/** Longer than a lease, so that a standby has taken over by the time that the process wakes. */
const FREEZE_MS = 11_000;

export function faultsOf(site: Site): Fault[] {
  const { servers, proxies } = site;
  const crash = async (chosen: { kill(): Promise<void>; restart(): Promise<void> }[], downMs: number) => {
    await Promise.all(chosen.map((server) => server.kill()));
    await setTimeout(downMs);
    await Promise.all(chosen.map((server) => server.restart()));
  };
  const onProcesses = SERVICES.flatMap((name) =>
    [0, 1].flatMap((replica): Fault[] => [
      {
        name: `kill ${name}`,
        weight: 5,
        on: `${name} ${replica}`,
        async inflict(below) {
          await site.replicas[name][replica].kill();
          await setTimeout(below(1500));
          site.launch(name, replica);
        },
      },
      {
        name: `freeze ${name}`,
        weight: 2,
        on: `${name} ${replica}`,
        async inflict() {
          const { child } = site.replicas[name][replica];
          child.kill('SIGSTOP');
          await setTimeout(FREEZE_MS);
          child.kill('SIGCONT');
        },
      },
    ]),
  );
  const onConnections = (['cut', 'stall'] as const).flatMap((harm) => [
    ...Object.entries(proxies).map(
      ([name, proxy]): Fault => ({
        name: `${harm} connections to ${name}`,
        weight: harm === 'cut' ? 6 : 3,
        on: `${harm} ${name}`,
        inflict: async (below) => proxy.harm(harm, below(2) ? () => true : () => below(3) === 0),
      }),
    ),
    ...(['source', 'target'] as const).map(
      (name): Fault => ({
        name: `${harm} a COMMIT at ${name}`,
        weight: name === 'target' ? 6 : 2,
        on: `commit ${name}`,
        inflict: async () => proxies[name].harmNextCommit(harm),
      }),
    ),
  ]);
  const onServers = (['source', 'target', 'redis'] as const).map(
    (name): Fault => ({
      name: `crash ${name}`,
      weight: 4,
      on: name,
      inflict: (below) => crash([servers[name]], below(2000)),
    }),
  );
  const { brokers } = servers;
  const onBroker: Fault[] = [
    { name: 'crash the whole broker', weight: 1, on: 'broker', inflict: (below) => crash(brokers, below(2000)) },
    {
      name: 'lose one broker node',
      weight: brokers.length > 1 ? 2 : 0,
      on: 'broker',
      inflict: (below) => crash([brokers[below(brokers.length)]], 3000 + below(5000)),
    },
    {
      name: 'broker memory alarm',
      weight: 2,
      on: 'broker',
      async inflict(below) {
        const node = brokers[below(brokers.length)];
        await node.control('set_vm_memory_high_watermark', '0.0001');
        await setTimeout(2000 + below(3000));
        await node.control('set_vm_memory_high_watermark', '0.4');
      },
    },
  ];
  return [...onProcesses, ...onConnections, ...onServers, ...onBroker];
}
