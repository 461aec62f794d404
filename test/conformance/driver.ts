/** One type of a source, and values of it: each as SQL writes it, then as `rows` must give it back from any target. */
export type Sample = [type: string, ...values: [literal: string, expected: string][]];

/** A database that the suite has to itself. The suite's names need no quotes, and its SQL is the standard's. */
export interface SuiteDatabase {
  url: string;
  /** What the executable needs in its environment. NODE_OPTIONS of the two sides are joined. */
  env?: Record<string, string>;
  /** Runs DDL. */
  define(...statements: string[]): Promise<void>;
  /** Runs the statements as one transaction, which may use `SAVEPOINT s` and `ROLLBACK TO SAVEPOINT s`. */
  transaction(statements: string[], end?: 'COMMIT' | 'ROLLBACK'): Promise<void>;
  /**
   * The table's rows as text, read without any of the product's code, under names in lower case. Bytes are `\x` and
   * hexadecimal digits, and times are `2024-05-06 07:08:09.5` in UTC. A name with a dot has its schema.
   */
  rows(table: string): Promise<Record<string, string | null>[]>;
  /** Whether the schema holds any table. */
  hasTables(schema: string): Promise<boolean>;
  drop(): Promise<void>;
}

export interface Site {
  /** The control schema is the one that the suite will configure, for engines that must prepare it. */
  create(controlSchema: string): Promise<SuiteDatabase>;
  stop(): Promise<void>;
}

export interface Driver {
  name: string;
  /** Why it cannot run here, if it cannot. */
  unavailable?: string;
  isStandIn?: boolean;
  /** As a source. Every other engine must be able to hold them: none is an empty string, or has a year past 9999. */
  samples: Sample[];
  /** As a target, if none of its numbers has 38. It rightly refuses a longer one, so those samples are left out. */
  mostDigits?: number;
  /** TRUNCATE reaches the log. */
  logsTruncate: boolean;
  start(): Promise<Site>;
}
