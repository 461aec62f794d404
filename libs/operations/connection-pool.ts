import pLimit from 'p-limit';
import type { Config } from '../config/config.ts';
import { Connections } from './connections.ts';

const READERS_AT_ONCE = 8;
/** Long enough to serve several polls, and short enough that a lost connection is soon forgotten. */
const LIFETIME_MS = 10_000;

interface Pooled {
  connections: Connections;
  expired: boolean;
}

/** Lends connections to readers that come often. What takes a lock needs its own, since only closing frees one. */
export class ConnectionPool {
  private readonly idle = new Set<Pooled>();
  private readonly limit = pLimit(READERS_AT_ONCE);

  constructor(private readonly config: Config) {}

  use<T>(body: (connections: Connections) => Promise<T>): Promise<T> {
    return this.limit(async () => {
      const [pooled = this.open()] = this.idle;
      this.idle.delete(pooled);
      try {
        return await body(pooled.connections);
      } catch (error) {
        pooled.expired = true;
        throw error;
      } finally {
        if (pooled.expired) void pooled.connections.close();
        else this.idle.add(pooled);
      }
    });
  }

  private open(): Pooled {
    const pooled = { connections: new Connections(this.config), expired: false };
    setTimeout(() => {
      pooled.expired = true;
      if (this.idle.delete(pooled)) void pooled.connections.close();
    }, LIFETIME_MS).unref();
    return pooled;
  }
}
