import Big from 'big.js';
import { fault } from '../engines/engine.ts';
import type { RowWriter } from '../engines/target.ts';
import type { RowValues } from '../model/change.ts';
import { findByName } from '../model/names.ts';
import { spreads } from '../model/reshaping.ts';
import { valueAt } from '../wire/row-images.ts';
import type { Change } from './change.ts';
import type { Images } from './images.ts';
import { type Edit, RowStore } from './row-store.ts';
import type { TargetTable } from './target-table.ts';

// Target types in which a row is made of several source rows. Each function takes changes of one subscription.

export function exactNumber(text: string, column: string): Big {
  try {
    return new Big(text);
  } catch {
    throw fault('22003', `${column} is not a finite number, so it cannot be added up`);
  }
}

const dataColumnsOf = ({ columns, isKey }: TargetTable) => columns.filter((_, i) => !isKey[i]).map(({ name }) => name);

interface Group {
  key: RowValues;
  sums: Big[];
  rows: number;
}

/** Takes each old row out of its group's totals, and adds each new one. A group that has no rows left goes. */
export async function addToTotals(writer: RowWriter, changes: Change[], images: Images): Promise<void> {
  const { target } = changes[0]!;
  const store = new RowStore(writer, target.table, target.subscription.key);
  const totals = dataColumnsOf(target);
  const count = findByName(target.columns, target.subscription.reshaping.summary!.count)!.name;
  const groups = new Map<string, Group>();
  /** Most rows spell their group as an earlier one did. */
  const bySpelling = new Map<string, Group>();
  const textOf = (image: number, column: number) => valueAt(images.bytes, images.cells[image + column]!);
  const groupOf = (image: number): Group => {
    const row = images.values(target, image);
    const empty = store.key.find((name) => row[name] === null);
    if (empty) throw fault('23502', `the group column ${empty} is NULL; give such rows a group with COALESCE`);
    const id = store.identify(row);
    if (!groups.has(id)) groups.set(id, { key: store.keyOf(row), sums: totals.map(() => new Big(0)), rows: 0 });
    return groups.get(id)!;
  };
  const summed = target.all.filter((column) => !target.isKey[column]);
  const add = (image: number, sign: 'plus' | 'minus') => {
    let spelling = '';
    for (const column of target.key) {
      const text = textOf(image, column);
      spelling += `${text?.length} ${text}`;
    }
    const group = bySpelling.get(spelling) ?? bySpelling.set(spelling, groupOf(image)).get(spelling)!;
    group.rows += sign === 'plus' ? 1 : -1;
    for (const [i, name] of totals.entries())
      if (name !== count) group.sums[i] = group.sums[i]![sign](exactNumber(textOf(image, summed[i]!)!, name));
  };
  for (const { kind, key, values } of changes) {
    if (kind !== 'insert') add(key, 'minus');
    if (kind !== 'delete') add(values, 'plus');
  }
  for (const { sums, rows } of groups.values()) sums[totals.indexOf(count)] = new Big(rows);
  const moved = [...groups.values()].filter(({ sums }) => sums.some((sum) => !sum.eq(0)));
  const stored = await store.fetch(moved.map(({ key }) => key));
  const edits = moved.map(({ key, sums }, at): Edit => {
    const found = stored[at];
    const wanted = { ...key };
    for (const [i, name] of totals.entries())
      wanted[name] = sums[i]!.plus(exactNumber(found?.[name] ?? '0', name)).toFixed();
    if (wanted[count]!.startsWith('-'))
      throw fault('23514', 'its group does not hold the old row; `qrelay refresh` computes the totals anew');
    return { found, wanted: wanted[count] === '0' ? undefined : wanted };
  });
  await store.store(edits, totals);
}

/** Fills the subscription's columns of the rows that have each key, or clears them. */
export async function consolidate(writer: RowWriter, changes: Change[], images: Images): Promise<void> {
  const { target } = changes[0]!;
  const store = new RowStore(writer, target.table, target.subscription.key);
  const own = dataColumnsOf(target);
  const cleared = Object.fromEntries(own.map((name) => [name, null]));
  const latest = new Map<string, { row: RowValues; isGone: boolean }>();
  for (const { kind, key, values } of changes) {
    const old = store.keyOf(images.values(target, key));
    if (kind !== 'insert') latest.set(store.identify(old), { row: { ...old, ...cleared }, isGone: true });
    const row = kind === 'delete' ? undefined : images.values(target, values);
    if (row) latest.set(store.identify(row), { row, isGone: false });
  }
  const nets = [...latest.values()];
  if (spreads(target.subscription.reshaping)) return store.store(nets.map(({ row }) => ({ found: row, wanted: row })));
  const others = othersColumnsOf(target);
  const stored = await store.fetch(nets.map(({ row }) => row));
  const edits = nets.map(({ row, isGone }, i): Edit => {
    const found = stored[i];
    return { found, wanted: isGone && others.every((name) => (found?.[name] ?? null) === null) ? undefined : row };
  });
  await store.store(edits, others);
}

/** Those that other subscriptions may fill. One that cannot be cleared is the target's own. */
export const othersColumnsOf = ({ table, columns }: TargetTable) =>
  table.columns
    .filter((column) => !columns.includes(column) && !column.generated && column.nullable)
    .map(({ name }) => name);
