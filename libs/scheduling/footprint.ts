/** What a group of transactions writes to, as sorted hashes. */
export interface Footprint {
  /** It may touch anything, as a trigger can. */
  alone: boolean;
  keys: Int32Array;
  tables: Int32Array;
  /** The tables that it must have to itself. */
  exclusive: Int32Array;
}

export function overlaps(a: Footprint, b: Footprint): boolean {
  return (
    a.alone ||
    b.alone ||
    intersect(a.keys, b.keys) ||
    intersect(a.exclusive, b.tables) ||
    intersect(a.tables, b.exclusive)
  );
}

function intersect(a: Int32Array, b: Int32Array): boolean {
  for (let i = 0, j = 0; i < a.length && j < b.length; ) {
    if (a[i] === b[j]) return true;
    if (a[i]! < b[j]!) i++;
    else j++;
  }
  return false;
}
