import type { SqlRow } from '../engines/engine.ts';
import type { Reshaping } from '../model/reshaping.ts';
import type { SchemaRules } from '../model/subscription.ts';
import type { Fields } from './control.ts';

// Both sides keep these, in columns of the same names.

export function schemaRulesOf(row: SqlRow): SchemaRules {
  return {
    refreshOnly: row.refresh_only === 'Y',
    dropColumns: row.drop_columns === 'Y',
    dropTables: row.drop_tables === 'Y',
  };
}

export function schemaRuleFields({ refreshOnly, dropColumns, dropTables }: SchemaRules): Fields {
  const letter = (value: boolean) => (value ? 'Y' : 'N');
  return { refresh_only: letter(refreshOnly), drop_columns: letter(dropColumns), drop_tables: letter(dropTables) };
}

/** As text, since the order of its keys is that of the columns, and a JSON column may not keep it. */
export function reshapingField(reshaping: Reshaping): string | null {
  const text = JSON.stringify(reshaping);
  return text === '{}' ? null : text;
}

export const storedReshaping = (row: SqlRow): Reshaping => JSON.parse(row.reshaping ?? '{}');

/** IBM's letters for peer-to-peer, bidirectional and unidirectional. */
export const subtypeOf = ({ peer, twoWay }: Reshaping) => (peer ? 'P' : twoWay ? 'B' : 'U');
