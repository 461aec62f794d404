/** What a group of transactions writes to, as sorted hashes. */
export interface Footprint {
  /** It may touch anything, as a trigger can. */
  alone: boolean;
  keys: Int32Array;
  tables: Int32Array;
  /** The tables that it must have to itself. */
  exclusive: Int32Array;
}

/** The keys that the group must leave until the older ones have committed. Undefined if it must leave everything. */
export function contestedKeys(group: Footprint, older: Footprint[]): Int32Array | undefined {
  const excludes = (other: Footprint) =>
    group.alone ||
    other.alone ||
    common(group.exclusive, other.tables).length + common(group.tables, other.exclusive).length > 0;
  return older.some(excludes) ? undefined : Int32Array.from(older.flatMap((other) => common(group.keys, other.keys)));
}

function common(a: Int32Array, b: Int32Array): number[] {
  const found: number[] = [];
  for (let i = 0, j = 0; i < a.length && j < b.length; ) {
    if (a[i]! > b[j]!) j++;
    else if (a[i++] === b[j]) found.push(b[j]!);
  }
  return found;
}
