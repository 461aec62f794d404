import { isDeepStrictEqual } from 'node:util';
import type { SubscriptionRule } from '../config/schema.ts';
import type { Fields } from '../control/control.ts';
import { reshapingField, schemaRuleFields, subtypeOf } from '../control/schema-rules.ts';
import type { SendQueue } from '../control/send-queues.ts';
import type { CapturedTable } from '../engines/source.ts';
import { definerOf } from '../model/owners.ts';
import { needForOldRows, type Reshaping } from '../model/reshaping.ts';
import { LOAD_CODES } from '../model/subscription.ts';
import type { TableName } from '../model/table.ts';
import type { SetupOptions } from './options.ts';
import { type MapSurvey, ruleOf, type WantedTable } from './survey.ts';

/** What the source should hold for one queue map or publication. `isCurrent` says that it holds those fields already. */
export interface CapturedQueue {
  name: string;
  queue: string;
  owner: string;
  sent?: SendQueue;
  fields: Fields;
  isCurrent: boolean;
  tables: {
    name: string;
    owner: string;
    sourceName: TableName;
    capture: CapturedTable;
    refreshOnly?: boolean;
    fields: Fields;
    isCurrent: boolean;
  }[];
}

export function capturedQueueOf({ map, sent, tables }: MapSurvey, { refresh, define }: SetupOptions): CapturedQueue {
  const setsRules = !refresh && !define;
  // A new table would be sent both ways at once, so only setup adds one to a two-way rule.
  const isTwoWay = (rule: SubscriptionRule) =>
    tables.some((table) => table.reshaping.twoWay && table.rule.table === rule.table);
  // An exported file restates the console's subscriptions, which stay the console's.
  const restated = tables.flatMap(({ stored, owner }) =>
    stored && stored.definedBy !== owner ? [ruleOf(stored)] : [],
  );
  const rules = JSON.stringify(
    map.subscriptions.filter((rule) => !isTwoWay(rule) && !restated.some((one) => isDeepStrictEqual(one, rule))),
  );
  return {
    name: map.name,
    queue: map.queue,
    owner: definerOf(map),
    sent,
    fields: {
      message_format: 'C',
      trans_batch_sz: map.pack,
      max_message_size: map.maxMessageKb,
      table_rules: setsRules ? rules : undefined,
    },
    isCurrent:
      sent?.pack === map.pack &&
      sent.maxMessageKb === map.maxMessageKb &&
      (!setsRules || isDeepStrictEqual(sent.rules, JSON.parse(rules))),
    tables: tables.map((table) => {
      const { name, rule, targetName, owner, echoNodes } = table;
      const reshaping = atSource(table.reshaping);
      const earlier = sent?.subscriptions.find((subscription) => subscription.name === name);
      return {
        ...table,
        capture: toCapture(table),
        refreshOnly: rule.refreshOnly,
        fields: {
          target_owner: targetName.schema,
          target_name: targetName.name,
          ...ruleFieldsAtSource(rule, reshaping),
          echo_nodes: JSON.stringify(echoNodes),
        },
        isCurrent:
          earlier?.definedBy !== owner ||
          isDeepStrictEqual(
            [schemaRuleFields(earlier), reshapingField(earlier.reshaping), earlier.echoNodes],
            [schemaRuleFields(rule), reshapingField(reshaping), echoNodes],
          ),
      };
    }),
  };
}

/** The source may be set up without the target, where look-ups are found. */
export const atSource = ({ lookUps, ...rest }: Reshaping) => rest;

export const ruleFieldsAtSource = (rule: SubscriptionRule, reshaping: Reshaping): Fields => ({
  reshaping: reshapingField(reshaping),
  subtype: subtypeOf(reshaping),
  has_loadphase: LOAD_CODES[rule.load],
  ...schemaRuleFields(rule),
});

export function toCapture({ source, key, rule }: Pick<WantedTable, 'source' | 'key' | 'rule'>): CapturedTable {
  const table = source!;
  let beforeImages = needForOldRows(rule);
  if (rule.conflictRule !== 'K') beforeImages = `rule ${rule.conflictRule} compares old values`;
  else if (rule.conflictAction === 'force' && table.columns.some(({ large, name }) => large && !key?.includes(name))) {
    beforeImages = 'forcing an update of a missing row takes its unchanged large values too';
  }
  return { table, key: key ?? [], beforeImages };
}
