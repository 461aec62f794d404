import type { Subscription } from '../../../schemas/subscriptions.ts';
import { choice, list, type RuleField } from './rule-inputs.tsx';

export type Rule = Subscription['rule'];

/**
 * The settings that the wizard and the editor always show. A new setting needs only an entry here or in a section, and
 * one with no entry is sent back as it came. The first of a choice is the server's default.
 */
export const RULE_FIELDS: RuleField[] = [
  {
    key: 'load',
    name: 'Initial load',
    help: "How the source's present rows get to the target.",
    Input: choice(
      ['auto', 'Copy them now'],
      ['none', 'None: only new changes'],
      ['external', 'I will load them myself'],
    ),
  },
  {
    key: 'conflictRule',
    name: 'Conflict check',
    help: "What must match in the target's row before a change.",
    Input: choice(['K', 'The key'], ['C', 'The key and changed columns'], ['A', 'All columns']),
  },
  {
    key: 'conflictAction',
    name: 'On conflict',
    help: 'Every conflict is recorded as an exception.',
    Input: choice(
      ['ignore', "Keep the target's row"],
      ['force', "Force the source's row"],
      ['disable', 'Stop this table'],
      ['stop-queue', 'Stop the queue'],
      ['stop', 'Stop apply'],
    ),
  },
  {
    key: 'errorAction',
    name: 'On error',
    help: 'When the target refuses a change.',
    Input: choice(['stop-queue', 'Stop the queue'], ['disable', 'Stop this table'], ['stop', 'Stop apply']),
  },
  {
    key: 'okSqlStates',
    name: 'Accepted SQLSTATEs',
    help: 'Errors to record and pass over, such as 23503.',
    Input: list('None', /[\s,]+/),
  },
  {
    key: 'independent',
    name: 'Parallel apply',
    help: 'Tables with triggers or loose keys are applied in turn.',
    Input: choice([false, 'Where it is known to be safe'], [true, 'Always: rows are independent']),
  },
  {
    key: 'refreshOnly',
    name: 'Changes',
    help: 'A table that is not streamed changes only when it is refreshed.',
    Input: choice([false, 'Stream them'], [true, 'Refresh only']),
  },
  {
    key: 'dropColumns',
    name: 'Dropped columns',
    help: 'When the source drops a column.',
    Input: choice([false, 'Keep it at the target'], [true, 'Drop it at the target too']),
  },
  {
    key: 'dropTables',
    name: 'Dropped table',
    help: 'When the source drops the table.',
    Input: choice([false, 'Keep it at the target'], [true, 'Drop it at the target too']),
  },
];
