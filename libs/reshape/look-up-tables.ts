import { matchTables, parseTablePattern } from '../config/table-pattern.ts';
import { UsageError } from '../model/errors.ts';
import type { Reshaping } from '../model/reshaping.ts';
import type { TableName } from '../model/table.ts';
import { inSetting } from './output.ts';
import type { Toolbox } from './toolbox.ts';

/** Finds the tables that a rule looks into among the target's. A name with no schema is sought in each of `schemas`. */
export function findLookUps(
  rule: Reshaping,
  tools: Toolbox,
  tables: TableName[],
  schemas: string[],
): Reshaping['lookUps'] {
  const settings = (['derive', 'byType'] as const).flatMap((key) =>
    Object.entries(rule[key] ?? {}).map(([name, { expression }]) => [`${key}.${name}`, expression] as const),
  );
  const found = settings.flatMap(([setting, text]) =>
    inSetting(setting, () =>
      tools.language.lookedUpTables(text).map((written) => {
        const pattern = parseTablePattern(written);
        const [table] = pattern ? schemas.flatMap((schema) => matchTables(pattern, tables, schema)) : [];
        if (table) return [written, { schema: table.schema, name: table.name }];
        throw new UsageError(
          `The target has no table ${written} to look into.`,
          'Subscribe to it, or create it there.',
        );
      }),
    ),
  );
  return found.length > 0 ? Object.fromEntries(found) : undefined;
}
