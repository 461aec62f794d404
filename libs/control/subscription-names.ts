import { formatTableName, type TableName } from '../model/table.ts';

/**
 * The subscriptions that someone from IBM's world means by a name: in any letter case, or their table, or the name that
 * IBM makes up, which is the table's with four digits. Only the closest kind of match counts.
 */
export function calledBy<One extends { name: string; source: TableName }>(all: One[], input: string): One[] {
  const lower = input.toLowerCase();
  const tests: ((one: One) => boolean)[] = [
    ({ name }) => name === input,
    ({ name }) => name.toLowerCase() === lower,
    ({ source }) => formatTableName(source).toLowerCase() === lower,
    ({ name, source }) =>
      name.includes('.') && /\d{4}$/.test(lower) && source.name.toLowerCase() === lower.slice(0, -4),
  ];
  for (const test of tests) {
    const found = all.filter(test);
    if (found.length > 0) return found;
  }
  return [];
}
