import type { Registry } from 'prom-client';
import type { Logger } from './log.ts';

/** Tracks which parts of a process are connected and able to work. */
export class Readiness {
  private readonly parts = new Map<string, boolean>();

  set(part: string, ready: boolean): void {
    this.parts.set(part, ready);
  }

  get ready(): boolean {
    return this.parts.size > 0 && [...this.parts.values()].every(Boolean);
  }

  report(): Record<string, boolean> {
    return Object.fromEntries(this.parts);
  }
}

/** What a process gives each service that runs in it. */
export interface ServiceContext {
  signal: AbortSignal;
  log: Logger;
  metrics: Registry;
  readiness: Readiness;
}
