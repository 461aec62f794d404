import type { TableName } from './table.ts';

export type Mask = 'hash' | 'null' | 'redact' | { keepFirst: number } | { keepLast: number } | { expression: string };

export interface Computed {
  expression: string;
  type?: string;
}

/** What capture lets through. */
export interface SelectionRule {
  where?: string;
  changeWhere?: string;
  operations?: ('insert' | 'update' | 'delete' | 'truncate')[];
  columns?: string[];
  excludeColumns?: string[];
  mask?: Record<string, Mask>;
  skipUnchanged?: boolean;
  ignoreMarked?: string[];
}

export type TargetType = 'table' | 'adaptive' | 'audit' | 'ccd' | 'procedure' | 'summary' | 'consolidate';

/** Which rows of a shared table are one source's. */
export type Origin = { column: string; value: string } | { column: string; from: string; to: string };

/** What apply makes of a row. */
export interface MappingRule {
  rename?: Record<string, string | null>;
  cast?: Record<string, string>;
  defaults?: Record<string, string | null>;
  derive?: Record<string, Computed>;
  translate?: Record<string, Record<string, string | null>>;
  byType?: Record<string, Computed>;
  key?: string[];
  type?: TargetType;
  audit?: { images: 'both' | 'after' };
  ccd?: { condensed: boolean; complete: boolean; beforePrefix?: string };
  summary?: { groupBy: Record<string, Computed>; sum: Record<string, Computed>; count: string };
  consolidate?: 'one-to-one' | 'one-to-many';
  origin?: Origin;
  exits?: string[];
  sql?: { insert?: string; update?: string; delete?: string; transaction?: string };
}

export interface ResolutionRule {
  resolve?: 'source' | 'target' | { largest: string } | { smallest: string } | { exit: string };
  delta?: string[];
}

/** What `setup` works out, and nobody writes. */
export interface Findings {
  /** The target's tables that expressions look into, by their names as written. */
  lookUps?: Record<string, TableName>;
  /** Tells whether a process has the key that the hashes so far were made with. */
  maskKeyId?: string;
  /** For a publication that hides columns: the table's, each time that someone vouched for the rule. */
  columnOrders?: string[][];
  /** Changes also flow the other way. Where the two ends differ, the source of the map that `leads` is right. */
  twoWay?: {
    /** The same for all subscriptions that keep one set of tables equal. */
    circle: string;
    maps: string[];
    leads: boolean;
    /** A queue map that leads. */
    leader: string;
    /** Rows that were in conflict are compared once they are at rest, and mended. */
    settles: boolean;
  };
  /** `twin` is the table's tombstones at the target or, for tombstones, their table. */
  peer?: { group: string; role: 'rows' | 'tombstones'; twin: TableName };
}

export type Reshaping = SelectionRule & MappingRule & ResolutionRule & Findings;

/** These decide what the target's rows are, so changing one takes a new load. */
const ROW_KEYS = [
  ...(['where', 'columns', 'excludeColumns', 'mask', 'maskKeyId', 'rename', 'cast', 'defaults', 'derive'] as const),
  ...(['translate', 'byType', 'key', 'type', 'audit', 'ccd', 'summary', 'consolidate', 'origin'] as const),
];
const SELECTION_KEYS = [
  'where',
  'changeWhere',
  'operations',
  'columns',
  'excludeColumns',
  'mask',
  'skipUnchanged',
  'ignoreMarked',
] as const;
const MAPPING_KEYS = [
  'rename',
  'cast',
  'defaults',
  'derive',
  'translate',
  'byType',
  'key',
  'type',
  'audit',
  'ccd',
  'summary',
  'consolidate',
  'origin',
  'exits',
  'sql',
] as const;
const WRITTEN_KEYS = [...SELECTION_KEYS, ...MAPPING_KEYS, 'resolve', 'delta'] as const;

const pick = (rule: Reshaping, keys: readonly (keyof Reshaping)[]): Reshaping =>
  Object.fromEntries(
    keys.flatMap((key) =>
      rule[key] === undefined || rule[key] === false || rule[key] === 'table' ? [] : [[key, rule[key]]],
    ),
  );
const hasAny = (rule: Reshaping, keys: readonly (keyof Reshaping)[]) => Object.keys(pick(rule, keys)).length > 0;

/** The settings of a rule that concern reshaping, without those that change nothing. */
export const reshapingOf = (rule: Reshaping) => pick(rule, WRITTEN_KEYS);
export const rowSettingsOf = (rule: Reshaping) => pick(rule, ROW_KEYS);
export const selects = (rule: Reshaping) => hasAny(rule, SELECTION_KEYS);
export const maps = (rule: Reshaping) => hasAny(rule, MAPPING_KEYS);
export const reshapes = (rule: Reshaping) => selects(rule) || maps(rule);

/** The target's columns are not simply the source's. */
export const changesColumns = (rule: Reshaping) => hasAny({ ...rule, where: undefined }, ROW_KEYS);

/** Some changes are left out on purpose, so the target is not meant to end up with the source's rows. */
export const skipsChanges = ({ changeWhere, ignoreMarked, operations }: Reshaping) =>
  changeWhere !== undefined || ignoreMarked !== undefined || new Set(operations ?? 'IUDT').size < 4;

/** Each change adds to the target, and nothing there is ever replaced. */
export const onlyAppends = ({ type, ccd }: Reshaping) =>
  type === 'audit' || type === 'procedure' || (type === 'ccd' && ccd?.condensed === false);

export const spreads = ({ type, consolidate }: Reshaping) => type === 'consolidate' && consolidate === 'one-to-many';

/** The setting that needs whole old rows in the log, if any does. */
export function needForOldRows(rule: Reshaping): string | undefined {
  const needs = [
    'where',
    'changeWhere',
    'skipUnchanged',
    'derive',
    'key',
    'type',
    'exits',
    'sql',
    'resolve',
    'delta',
  ] as const;
  const isComputed = Object.values(rule.mask ?? {}).some((mask) => typeof mask === 'object' && 'expression' in mask);
  const looksBack = Object.values(rule.byType ?? {}).some(({ expression }) => /%BEFORE|:OLD\b/i.test(expression));
  const [key] = [...Object.keys(pick(rule, needs)), ...(isComputed ? ['mask'] : []), ...(looksBack ? ['byType'] : [])];
  return key && `\`${key}\` reads whole rows`;
}

/** Other subscriptions may write to its table too, or its rows outlive a refresh. */
export const sharesTable = (rule: Reshaping) =>
  rule.origin !== undefined || rule.type === 'consolidate' || rule.peer !== undefined || onlyAppends(rule);

/** Among peers, a row with sums cannot be merged by its version: it has differences from every node in it. */
export const sumsAmongPeers = (rule: Reshaping) => rule.peer !== undefined && rule.delta !== undefined;

export const mergesByVersion = (rule: Reshaping) => rule.peer !== undefined && !sumsAmongPeers(rule);

/** A load adds to the rows that are there, and does not need an empty table. */
export const mergesOnLoad = (rule: Reshaping) =>
  rule.type === 'consolidate' || onlyAppends(rule) || mergesByVersion(rule);
