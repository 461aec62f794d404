import sql from 'sql-template-tag';
import { runDefinitions } from '../engines/definitions.ts';
import type { SqlRow } from '../engines/engine.ts';
import { type Position, parsePosition, START } from '../model/position.ts';
import { sumsAmongPeers } from '../model/reshaping.ts';
import {
  ACTION_CODES,
  type ApplyRules,
  awaitsLoad,
  type ConflictRule,
  type ErrorAction,
  LOAD_CODES,
  nameOfCode,
  type SchemaRules,
  STATE_CODES,
  type Subscription,
} from '../model/subscription.ts';
import type { Control, Fields } from './control.ts';
import { reshapingField, schemaRuleFields, schemaRulesOf, storedReshaping, subtypeOf } from './schema-rules.ts';

export const TARGETS = 'ibmqrep_targets';

export interface StoredSubscription extends Subscription {
  definedBy: string;
  /** The table already has every schema change up to here. */
  definedAt: Position;
  /** The id of the last schema change that it has, where DDL commits by itself. */
  lastChange: string | null;
}

export async function readSubscriptions(control: Control, queue: string): Promise<StoredSubscription[]> {
  // In one statement, since the load that ends a hold also moves the held subscription's position.
  const rows = await control.select(
    TARGETS,
    sql`recvq = ${queue} OR (subtype = 'P' AND state <> ${STATE_CODES.active})`,
    { order: 'subname' },
  );
  const loading = circlesOfLoads(rows.filter(({ recvq }) => recvq !== queue));
  return rows
    .filter(({ recvq }) => recvq === queue)
    .map(toSubscription)
    .map((one) => (sumsAmongPeers(one.reshaping) && loading.has(circleOf(one)) ? { ...one, isHeld: true } : one));
}

/** Whether the database is still to be loaded with the rows of this two-way table, by any queue map but `except`. */
export async function isBeingLoaded(control: Control, subscription: Subscription, except: string): Promise<boolean> {
  const rows = await control.select(TARGETS, sql`recvq <> ${except} AND state <> ${STATE_CODES.active}`);
  return circlesOfLoads(rows).has(circleOf(subscription));
}

const circleOf = ({ reshaping }: Subscription) => reshaping.twoWay?.circle;

const circlesOfLoads = (rows: SqlRow[]) => new Set(rows.map(toSubscription).filter(awaitsLoad).map(circleOf));

export async function readSubscription(control: Control, queue: string, name: string) {
  return (await control.select(TARGETS, { recvq: queue, subname: name })).map(toSubscription)[0];
}

function toSubscription(row: SqlRow): StoredSubscription {
  return {
    name: row.subname!,
    source: { schema: row.source_owner!, name: row.source_name! },
    target: { schema: row.target_owner!, name: row.target_name! },
    key: JSON.parse(row.key_columns!),
    conflictRule: row.conflict_rule as ConflictRule,
    // A code that this build does not know gets the action that loses nothing.
    conflictAction: nameOfCode(ACTION_CODES, row.conflict_action!) ?? 'stop-queue',
    errorAction: (nameOfCode(ACTION_CODES, row.error_action!) ?? 'stop-queue') as ErrorAction,
    okSqlStates: row.oksqlstates?.split(',') ?? [],
    independent: row.independent === 'Y',
    load: nameOfCode(LOAD_CODES, row.has_loadphase!) ?? 'none',
    state: nameOfCode(STATE_CODES, row.state!) ?? 'stopped',
    stateInfo: row.state_info ?? null,
    loadPosition: row.load_lsn ? parsePosition(row.load_lsn) : null,
    owesLoad: row.load_replaces === 'Y' || Boolean(row.pending_indexes),
    loadedRows: Number(row.loaded_rows),
    expectedRows: Number(row.expected_rows),
    definedBy: row.defined_by!,
    definedAt: row.defined_lsn ? parsePosition(row.defined_lsn) : START,
    lastChange: row.last_change ?? null,
    reshaping: storedReshaping(row),
    ...schemaRulesOf(row),
  };
}

export function ruleFields(rules: ApplyRules & SchemaRules & Pick<Subscription, 'key' | 'reshaping'>): Fields {
  const { type } = rules.reshaping;
  return {
    reshaping: reshapingField(rules.reshaping),
    target_type: type === 'ccd' ? 2 : type === 'procedure' ? 5 : 1,
    subtype: subtypeOf(rules.reshaping),
    ...schemaRuleFields(rules),
    conflict_rule: rules.conflictRule,
    conflict_action: ACTION_CODES[rules.conflictAction],
    error_action: ACTION_CODES[rules.errorAction],
    oksqlstates: rules.okSqlStates.join(',') || null,
    independent: rules.independent ? 'Y' : 'N',
    key_columns: JSON.stringify(rules.key),
  };
}

/** Gives a table that setup created the keys and indexes that were left for after its load. */
export async function buildPendingIndexes(control: Control, queue: string, name: string): Promise<void> {
  const [row] = await control.select(TARGETS, { recvq: queue, subname: name }, { columns: 'pending_indexes' });
  await runDefinitions(control.session, JSON.parse(row?.pending_indexes ?? '[]'));
}
