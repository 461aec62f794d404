import pLimit from 'p-limit';
import pTimeout from 'p-timeout';
import type { Config } from '../config/config.ts';
import { Connections } from '../control/connections.ts';
import { DatabaseError } from '../engines/engine.ts';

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

  /** A database that hangs must not use up the readers of the others, so each has a deadline. */
  constructor(
    private readonly config: Config,
    private readonly deadlineSeconds = 30,
  ) {}

  use<T>(body: (connections: Connections) => Promise<T>): Promise<T> {
    return this.limit(async () => {
      const [pooled = this.open()] = this.idle;
      this.idle.delete(pooled);
      try {
        // Work that is given up may open more connections before it ends.
        const work = body(pooled.connections).finally(() => pooled.expired && void pooled.connections.close());
        const overdue = () => {
          throw new DatabaseError(
            `No answer came in ${this.deadlineSeconds} s. Check the databases and the broker.`,
            '57014',
            true,
          );
        };
        return await pTimeout(work, { milliseconds: this.deadlineSeconds * 1000, fallback: overdue });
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
