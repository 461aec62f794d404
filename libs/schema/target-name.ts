import { parseTablePattern, renameTable } from '../config/table-pattern.ts';
import type { Dialect } from '../engines/dialect.ts';
import { findByName, foldName } from '../model/names.ts';
import type { TableName } from '../model/table.ts';

type Naming = Pick<Dialect, 'nameCase' | 'defaultSchema'>;

/**
 * Where a source table goes. The source's default schema stands for the target's, and names are folded to the target's
 * letter case. Between unlike engines, an existing table is taken whatever its case.
 */
export function targetNameOf(
  table: TableName,
  setting: string | undefined,
  { from, to }: { from: Naming; to: Naming },
  existing: TableName[],
): TableName {
  const fold = (name: string) => foldName(name, from.nameCase, to.nameCase);
  const own = {
    schema: table.schema === from.defaultSchema ? to.defaultSchema : fold(table.schema),
    name: fold(table.name),
  };
  const wanted = setting === undefined ? own : renameTable(parseTablePattern(setting)!, own, existing, to.nameCase);
  if (from.nameCase === to.nameCase || setting?.includes('"')) return wanted;
  const spelt = ({ schema, name }: TableName) => `${schema}\0${name}`;
  const found =
    findByName(
      existing.map((one) => ({ name: spelt(one), one })),
      spelt(wanted),
    )?.one ?? wanted;
  return { schema: found.schema, name: found.name };
}
