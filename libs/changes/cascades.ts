import type { RowWriter } from '../engines/target.ts';
import { type Batch, NO_IMAGE, type RowImages } from '../model/batch.ts';
import { type Cascade, carriedOn, type Move } from '../model/cascade.ts';
import type { RowValues } from '../model/change.ts';
import { findByName } from '../model/names.ts';
import type { Shape } from '../model/shape.ts';
import { NULL, textAt } from '../wire/row-images.ts';
import { allMet } from './batches.ts';
import { imagesOf } from './images.ts';
import type { TargetTable } from './target-table.ts';

// MySQL logs nothing of what its foreign keys do. Capture sends the parent's old and new values, and they are
// applied here to whichever rows have them, and then to those rows' own children.

const VALUES_PER_STATEMENT = 500;

export interface BoundCascade {
  further: { rule: Cascade; target: TargetTable }[];
  /** Subscriptions further down that are at another point of the log, so that it cannot be carried on to them. */
  unreached: string[];
}

/** `bind` gives a subscription's table with these columns as its key, or nothing if it must be left alone. */
export async function bindCascades(
  shape: Shape,
  bind: (subscription: string, key: string[]) => Promise<TargetTable | undefined>,
): Promise<TargetTable> {
  const rules = shape.cascades!;
  const first = (await bind(
    shape.subscription,
    shape.columns.map(({ name }) => name),
  ))!;
  const links = [];
  for (const rule of rules) links.push({ rule, target: await bind(rule.child, rule.columns) });
  const unreached = [...new Set(links.flatMap(({ rule, target }) => (target ? [] : rule.child)))];
  const bound = links.filter((link): link is BoundCascade['further'][number] => link.target !== undefined);
  for (const target of [first, ...bound.map((link) => link.target)])
    target.cascade = { further: bound.filter(({ rule }) => rule.parent === target.subscription.name), unreached };
  return first;
}

export function unreachedOutcome({ unreached }: BoundCascade) {
  const summary = `a foreign key may have carried this on to ${unreached.join(', ')} while tables were not active; \`qrelay diff --repair\` mends that`;
  return { reason: 'SKIPPED', summary } as const;
}

/** Runs the batches in order. Returns whether all their rows met their preconditions, of which a cascade has none. */
export async function writeAll(writer: RowWriter, batches: Batch[], images: RowImages): Promise<boolean> {
  const cascadeOf = (batch: Batch) => (batch.target as TargetTable).cascade;
  for (let from = 0, to = 0; from < batches.length; from = ++to) {
    while (to < batches.length && !cascadeOf(batches[to]!)?.further.length) to++;
    const run = batches.slice(from, to);
    const counts = run.length === 0 ? [] : await writer.write(run, images);
    if (
      !allMet(
        run,
        counts.map((count, i) => (cascadeOf(run[i]!) ? run[i]!.rows.length : count)),
      )
    )
      return false;
    const chained = batches[to];
    if (chained) await carry(writer, chained.target as TargetTable, movesOf(chained, images));
  }
  return true;
}

function movesOf({ kind, target, rows }: Batch, { bytes, cells }: RowImages): Move[] {
  const read = (image: number) =>
    target.key.map((column) => (cells[image + column] === NULL ? null : textAt(bytes, cells[image + column]!)));
  return rows.map(({ key, values }) => ({ from: read(key), to: kind === 'update' ? read(values) : undefined }));
}

/** The moves are all deletes, or all updates. Their values are in the order of the target's key. */
async function carry(writer: RowWriter, target: TargetTable, all: Move[]): Promise<void> {
  const { key, columns, table } = target;
  const { further } = target.cascade!;
  const inTableOrder = (values: Move['from']) => columns.map((_, column) => values[key.indexOf(column)] ?? null);
  for (let at = 0; at < all.length; at += VALUES_PER_STATEMENT) {
    const moves = all.slice(at, at + VALUES_PER_STATEMENT);
    const deletes = moves[0]!.to === undefined;
    const images = imagesOf(moves.flatMap(({ from, to = from }) => [inTableOrder(from), inTableOrder(to)]));
    const rows = moves.map((_, i) => ({
      key: 2 * i * key.length,
      check: NO_IMAGE,
      values: deletes ? NO_IMAGE : (2 * i + 1) * key.length,
    }));
    const [hits = []] =
      further.length === 0 ? [] : await writer.probe([{ kind: 'absent', target, set: [], check: [], rows }], images);
    await writer.write(
      [{ kind: deletes ? 'delete' : 'update', target, set: deletes ? [] : target.all, check: [], rows }],
      images,
    );
    for (const { rule, target: child } of further) {
      const referenced = (row: RowValues) =>
        rule.references.map((name) => row[findByName(table.columns, name)!.name] ?? null);
      const next = hits.flatMap(({ index, found }) => {
        const changes = moves[index]!.to?.map((value, i) => [columns[key[i]!]!.name, value]);
        return (
          carriedOn(rule, {
            from: referenced(found!),
            to: changes && referenced({ ...found, ...Object.fromEntries(changes) }),
          }) ?? []
        );
      });
      await carry(writer, child, [...new Map(next.map((move) => [JSON.stringify(move.from), move])).values()]);
    }
  }
}
