import { PostgresServer } from '../servers/postgres.ts';
import { RabbitServer } from '../servers/rabbitmq.ts';

/** Durability stays at its defaults. These only keep checkpoints and eviction from falling on one contender by chance. */
const SETTINGS = {
  shared_buffers: '2GB',
  max_wal_size: '16GB',
  checkpoint_timeout: '1h',
  track_commit_timestamp: 'on',
};

export interface Settings {
  scale: number;
  seed: number;
  runs: number;
  /** A pattern for the contenders to run. */
  only?: string;
  /** A folder for CPU profiles of qrelay's processes. */
  profile?: string;
}

export interface Rig extends Settings {
  source: PostgresServer;
  target: PostgresServer;
  broker: RabbitServer;
  pids(): Record<string, number | undefined>;
  stop(): Promise<unknown>;
}

export async function startRig(settings: Settings): Promise<Rig> {
  const [source, target, broker] = await Promise.all([
    PostgresServer.start(SETTINGS),
    PostgresServer.start(SETTINGS),
    RabbitServer.start(),
  ]);
  return {
    ...settings,
    source,
    target,
    broker,
    pids: () => ({ source: source.runner.pid, target: target.runner.pid, broker: broker.runner.pid }),
    stop: () => Promise.all([source.stop(), target.stop(), broker.stop()]),
  };
}
