import type { Position } from './position.ts';
import { type Reshaping, spreads } from './reshaping.ts';
import { formatTableName, sameName, type TableName } from './table.ts';

export type ConflictRule = 'K' | 'C' | 'A';

/** Each action's letter in the control tables. */
export const ACTION_CODES = { ignore: 'I', force: 'F', disable: 'D', 'stop-queue': 'Q', stop: 'S' } as const;
export type ConflictAction = keyof typeof ACTION_CODES;
export type ErrorAction = Exclude<ConflictAction, 'ignore' | 'force'>;

export const LOAD_CODES = { auto: 'I', external: 'E', none: 'N' } as const;
export type LoadMode = keyof typeof LOAD_CODES;

export const STATE_CODES = { loading: 'L', 'external-load': 'E', draining: 'F', active: 'A', stopped: 'I' } as const;
export type SubscriptionState = keyof typeof STATE_CODES;

export function nameOfCode<Name extends string>(codes: Record<Name, string>, code: string): Name | undefined {
  return (Object.keys(codes) as Name[]).find((name) => codes[name] === code);
}

export interface ApplyRules {
  conflictRule: ConflictRule;
  conflictAction: ConflictAction;
  errorAction: ErrorAction;
  okSqlStates: string[];
  independent: boolean;
}

export interface SchemaRules {
  /** Its changes are never streamed: it is loaded, and then only when it is refreshed. */
  refreshOnly: boolean;
  /** The target drops what the source does. */
  dropColumns: boolean;
  dropTables: boolean;
}

/** Starts the reason of a subscription that is stopped because only a refresh can mend it. */
export const OUT_OF_SYNC = 'Out of sync: ';

export const outOfSyncReason = (stateInfo: string | null | undefined) =>
  stateInfo?.startsWith(OUT_OF_SYNC) ? stateInfo.slice(OUT_OF_SYNC.length).replace(/\.$/, '') : undefined;

/** Starts the reason of a subscription that its own load has stopped. */
export const LOAD_FAILED = 'The load failed:';

export const hasFailedLoad = ({ state, stateInfo }: Subscription) =>
  state === 'stopped' && stateInfo?.startsWith(LOAD_FAILED) === true;

const STOPPED_BY = 'Stopped by ';

/** The reason of a stop that someone asked for, which alerts tell from a failure. */
export const stoppedBy = (who: string) => `${STOPPED_BY}${who}.`;
export const wasAskedFor = (reason: string | null, by = '') => reason?.startsWith(STOPPED_BY + by) === true;

/** One table of a queue map, as the target knows it. */
export interface Subscription extends ApplyRules, SchemaRules {
  name: string;
  source: TableName;
  target: TableName;
  /** Empty for a table with no key, whose rows are matched whole. */
  key: string[];
  load: LoadMode;
  reshaping: Reshaping;
  state: SubscriptionState;
  stateInfo: string | null;
  /** Changes up to here are in the loaded rows. Null until the load is done. */
  loadPosition: Position | null;
  /** A load has been asked for or begun, whatever `load` says, and the table is not whole without it. */
  owesLoad: boolean;
  /** Another queue map is loading its table, and will tell it where to go on from. */
  isHeld?: boolean;
  loadedRows: number;
  expectedRows: number;
}

/** What an operator can ask of one subscription through the source's signal table. */
export const SUBSCRIPTION_SIGNALS = ['CAPSTART', 'CAPSTOP', 'LOADDONE'] as const;

export interface Signal {
  subtype: (typeof SUBSCRIPTION_SIGNALS)[number];
  subscription: string;
}

/** The others of its queue map whose tables must be current before it can be loaded or applied. */
function awaitedBy<One extends Pick<Subscription, 'target' | 'reshaping'>>(own: One, all: One[]): One[] {
  const { lookUps = {} } = own.reshaping;
  const tables = [...Object.values(lookUps), ...(spreads(own.reshaping) ? [own.target] : [])].map(formatTableName);
  if (tables.length === 0) return [];
  return all.filter(
    (other) => other !== own && !spreads(other.reshaping) && tables.includes(formatTableName(other.target)),
  );
}

export const mustWait = (own: Subscription, all: Subscription[]) =>
  own.isHeld || awaitedBy(own, all).some(({ state }) => state !== 'active');

/** Those whose load can begin. Of several that merge into one table, one goes at a time. */
export function loadable<One extends Subscription>(all: One[]): One[] {
  const ready = all.filter((one) => one.state === 'loading' && !mustWait(one, all));
  const merges = ready.filter(({ reshaping }) => reshaping.type === 'consolidate');
  const isFirst = (one: One) => merges.find(({ target }) => sameName(target, one.target)) === one;
  return ready.filter((one) => !merges.includes(one) || isFirst(one));
}

/** Its table is not whole until a load of its own has ended. */
export function awaitsLoad({ state, owesLoad, loadPosition, load }: Subscription): boolean {
  return state === 'loading' || (state === 'stopped' && (owesLoad || (loadPosition === null && load === 'auto')));
}

export function isPending({ state }: Subscription): boolean {
  return state !== 'active' && state !== 'stopped';
}
