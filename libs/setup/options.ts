import type { SubscriptionRule } from '../config/schema.ts';
import type { Side } from '../control/layout.ts';

export interface SetupOptions {
  side?: Side;
  prune?: boolean;
  /** New subscriptions may empty target tables that hold rows. */
  replaceRows?: boolean;
  /** Subscribes anew to one table of a map, or to all. With `keepRows`, only clears the out-of-sync mark. */
  refresh?: { map: string; subscription?: string; keepRows?: boolean };
  /** Adds or changes these subscriptions of one map for another front end than the file, and leaves all else alone. */
  define?: { map: string; owner: string; rules: SubscriptionRule[] };
  /** Sets up only these queue maps and publications, and prunes what scripts own instead of what the file does. */
  script?: { senders: string[] };
}

export function isRefreshed({ refresh }: SetupOptions, map: string, subscription?: string): boolean {
  return refresh?.map === map && (refresh.subscription === undefined || refresh.subscription === subscription);
}

/** It is refreshed, and its rows are not kept. */
export function isReloaded(options: SetupOptions, map: string, subscription?: string): boolean {
  return isRefreshed(options, map, subscription) && !options.refresh?.keepRows;
}
