import type { SubscriptionRule } from '../config/schema.ts';
import type { Side } from '../control/layout.ts';

/** Marks the definitions that the configuration file owns. */
export const FILE_OWNER = 'file';
export { SCRIPT_OWNER } from '../config/definitions.ts';

/** Who owns a queue map, a publication or a rule of the configuration. Only a script's carry a mark. */
export const definerOf = (definition: object) =>
  'definedBy' in definition ? String(definition.definedBy) : FILE_OWNER;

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
