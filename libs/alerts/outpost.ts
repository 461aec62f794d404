import pTimeout from 'p-timeout';
import type { Config } from '../config/config.ts';
import { ALERTS } from '../control/alert-layout.ts';
import { Connections } from '../control/connections.ts';
import type { Control } from '../control/control.ts';
import type { Side } from '../control/layout.ts';
import { type Database, isRefusal } from '../engines/engine.ts';
import { messageOf } from '../model/errors.ts';
import type { Alert } from './ledger.ts';

const ANSWER_SECONDS = 20;

export interface Ledger {
  /** Of all the copies, the highest counts. */
  revision: number;
  alerts: Alert[];
}

export const EMPTY_LEDGER: Ledger = { revision: 0, alerts: [] };

export const newest = (ledgers: Ledger[]) => ledgers.reduce((a, b) => (b.revision > a.revision ? b : a), EMPTY_LEDGER);

/** A server that has gone silent must not hold up the news of it. */
export function inTime<T>(work: Promise<T>): Promise<T> {
  return pTimeout(work, { milliseconds: ANSWER_SECONDS * 1000, message: `No answer in ${ANSWER_SECONDS} s.` });
}

/** One database, as the alerts use it: each keeps a copy of the ledger, so that any of them may be lost. */
export class Outpost {
  readonly connections: Connections;
  /** Why it is out of reach, if it is. */
  trouble?: string;
  copy = EMPTY_LEDGER;
  isLeased = false;
  private control?: Control<Database>;

  private constructor(
    config: Config,
    readonly name: string,
    private readonly side: Side,
    /** Tells this configuration's row from those of others that use the database. */
    private readonly queue: string,
  ) {
    this.connections = new Connections(config);
  }

  /** In the same order for every process. */
  static allOf(config: Config): Outpost[] {
    return [...config.databases.keys()].sort().flatMap((name) => {
      const written = config.queueMaps.filter(({ target }) => target === name);
      const read = [...config.queueMaps, ...config.publications].filter(({ source }) => source === name);
      const [queue] = (written.length > 0 ? written : read).map((sender) => sender.queue).sort();
      return queue === undefined ? [] : [new Outpost(config, name, written.length > 0 ? 'target' : 'source', queue)];
    });
  }

  get isReached(): boolean {
    return this.control !== undefined;
  }

  /** Connects if need be. A connection that has broken says nothing of the server, so a new one is tried. */
  async reach(): Promise<void> {
    await this.keepAlive();
    if (this.control) return;
    try {
      this.control = await inTime(this.connections.control(this.name));
      this.trouble = undefined;
    } catch (error) {
      this.lose(error);
    }
  }

  keepAlive(): Promise<void> {
    return this.use(({ session, storedSchema }) => session.hasSchema(storedSchema));
  }

  takeLease(): Promise<void> {
    return this.use(async ({ session }) => {
      this.isLeased ||= await session.tryLease(this.lease);
    });
  }

  /** Whether any process holds the lease, and so keeps the copy up to date. */
  async isWatched(): Promise<boolean> {
    let isHeld = false;
    await this.use(async ({ session }) => {
      isHeld = await session.isLeased(this.lease);
    });
    return isHeld;
  }

  read(): Promise<void> {
    return this.use(async (control) => {
      const [row] = await control.select(ALERTS[this.side], { qname: this.queue });
      this.copy = row ? { revision: Number(row.revision), alerts: JSON.parse(row.alerts!) } : EMPTY_LEDGER;
    });
  }

  async write(ledger: Ledger): Promise<void> {
    if (!this.isLeased || this.copy.revision === ledger.revision) return;
    await this.use(async (control) => {
      const fields = { revision: ledger.revision, alerts: JSON.stringify(ledger.alerts) };
      await control.upsert(ALERTS[this.side], fields, { qname: this.queue });
      this.copy = ledger;
    });
  }

  /** Gives up the lease too. */
  close(): Promise<void> {
    this.control = undefined;
    this.isLeased = false;
    return this.connections.close();
  }

  private get lease(): string {
    return `alerts ${this.connections.config.controlSchema} ${this.side} ${this.queue}`;
  }

  /** A refusal, as from a database that is not set up, leaves it without a copy. The checks report the cause. */
  private async use(work: (control: Control<Database>) => Promise<unknown>): Promise<void> {
    const { control } = this;
    if (!control) return;
    await inTime(work(control)).catch((error) => {
      if (!isRefusal(error) && this.control === control) this.lose(error);
    });
  }

  private lose(error: unknown): void {
    this.trouble = messageOf(error);
    void this.close();
  }
}
