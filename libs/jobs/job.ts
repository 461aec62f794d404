import type { Config, QueueMapConfig } from '../config/config.ts';
import type { Control } from '../control/control.ts';
import type { ExceptionFilter } from '../control/exceptions.ts';
import type { Trace } from '../control/history.ts';
import type { Database } from '../engines/engine.ts';
import type { Scope } from '../runtime/scope.ts';

export const JOB_KINDS = ['load', 'diff', 'retry'] as const;
export type JobKind = (typeof JOB_KINDS)[number];
export type JobState = 'queued' | 'running' | 'done' | 'failed' | 'cancelled';

export interface DiffOptions {
  repair?: boolean;
  /** False keeps no record of the rows that were repaired. */
  log?: boolean;
  /** Compares only the rows that meet this SQL condition. */
  where?: string;
  /** The same condition in the target's words, where those differ. */
  targetWhere?: string;
}

export interface JobOptions extends DiffOptions {
  /** A diff's one table. */
  subscription?: string;
  /** What a retry takes up. */
  exceptions?: ExceptionFilter;
}

export interface TableResult {
  name: string;
  /** Read from the source. */
  rows: number;
  missing: number;
  extra: number;
  changed: number;
  /** These two count rows that are among the three above. */
  repaired: number;
  unconfirmed: number;
  /** Why the table was not compared, or not all of it. */
  problem?: string;
}

export interface JobResult {
  tables: TableResult[];
  /** Exceptions that a retry closed, and those that it left open. */
  retried?: number;
  left?: number;
  notes: string[];
}

/** What another process needs to take chunks of a job. */
export interface Invitation {
  batch: number;
  snapshot?: string;
}

export interface Job {
  id: string;
  map: string;
  kind: JobKind;
  state: JobState;
  options: JobOptions;
  progress: { chunks: number; doneChunks: number; rows: number };
  attempts: number;
  /** Attempts that ended in an error. */
  failures: number;
  invitation: Invitation | null;
  result: JobResult | null;
  /** Why it failed, or why its last attempt did. */
  error: string | null;
  createdAt: string;
  endedAt: string | null;
}

/** A job has a seat for each of its map's agents. The first leads it, and the others only take chunks. */
export const LEAD = 0;
export const seatLease = (id: string, seat: number) => `job ${id} ${seat}`;

/** One process's time in one seat. Connections opened under `lease` are ended by whoever has the seat next. */
export interface JobContext {
  config: Config;
  map: QueueMapConfig;
  job: Job;
  seat: number;
  /** Other seats will be filled if they are invited. */
  shared: boolean;
  scope: Scope;
  control: Control<Database>;
  lease: string;
  trace: Trace;
}

export interface JobSteps {
  /** Goes on from whatever earlier attempts have stored. */
  lead(context: JobContext): Promise<JobResult>;
  help?(context: JobContext, invitation: Invitation): Promise<void>;
}
