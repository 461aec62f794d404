import { allMet } from '../changes/batches.ts';
import { imagesOf } from '../changes/images.ts';
import { notOneRow } from '../changes/row-store.ts';
import { isRefusal } from '../engines/engine.ts';
import type { RowWriter } from '../engines/target.ts';
import { trailOf } from '../jobs/connect.ts';
import type { JobContext } from '../jobs/job.ts';
import { type Batch, type BoundTable, NO_IMAGE, type WriteKind } from '../model/batch.ts';
import type { Finding } from './differences.ts';
import type { TablePair } from './table-pair.ts';

const ORDER: WriteKind[] = ['delete', 'update', 'insert'];

/** Writes what makes the target's rows the expected ones, and commits nothing. Those that it refuses get an `error`. */
async function repair(writer: RowWriter, pair: TablePair, all: Finding[]): Promise<void> {
  const findings = all.filter(({ error }) => error === undefined);
  const attempt = async (some: Finding[], replace: boolean) => {
    try {
      await writer.attempt(() => write(writer, pair, some, replace));
      return undefined;
    } catch (error) {
      if (!isRefusal(error)) throw error;
      return error.detail;
    }
  };
  const byHalving = async (some: Finding[], replace: boolean): Promise<void> => {
    const error = some.length > 0 ? await attempt(some, replace) : undefined;
    if (error === undefined || some.length === 1) for (const finding of some) finding.error = error;
    else
      for (const half of [some.slice(0, some.length >> 1), some.slice(some.length >> 1)])
        await byHalving(half, replace);
  };
  await byHalving(findings, false);
  // Rows that have swapped unique values, or differ where no update is allowed, can only be written anew. That would
  // lose what the target's own columns hold.
  if (pair.target.columns.every((column) => column.generated || pair.targetColumns.includes(column))) {
    await byHalving(
      findings.filter(({ error }) => error !== undefined),
      true,
    );
  }
}

async function write(writer: RowWriter, pair: TablePair, findings: Finding[], replace: boolean): Promise<void> {
  const target: BoundTable = {
    table: pair.target,
    columns: pair.targetColumns,
    key: pair.keyless ? [] : pair.identity,
  };
  const all = [...pair.targetColumns.keys()];
  const batches = new Map<string, Batch>();
  /** The rows of a batch must be distinct, so each further copy of one goes in another layer. */
  const add = (kind: WriteKind, image: number, set: number[], layer = 0) => {
    // Where applications write to the target too, a row that has changed since it was read is left alone.
    const isGuarded = kind !== 'insert' && pair.subscription.reshaping.twoWay !== undefined;
    const check = pair.keyless
      ? kind === 'delete'
        ? all
        : []
      : isGuarded
        ? all.filter((column) => !pair.identity.includes(column))
        : [];
    const signature = `${kind} ${set} ${layer}`;
    const batch = batches.get(signature) ?? { kind, target, set, check, rows: [] };
    batches.set(signature, batch);
    batch.rows.push({
      key: image,
      check: check.length > 0 ? image + all.length : NO_IMAGE,
      values: set.length > 0 ? image : NO_IMAGE,
    });
  };
  for (const [i, { kind, copies, expected, found, columns }] of findings.entries()) {
    const image = 2 * i * all.length;
    if (kind === 'changed' && !replace) add('update', image, columns);
    else {
      for (let copy = 0; copy < copies; copy++) {
        if (found) add('delete', image, [], copy);
        if (expected) add('insert', image, all);
      }
    }
  }
  const ordered = [...batches.values()].sort((a, b) => ORDER.indexOf(a.kind) - ORDER.indexOf(b.kind));
  const counts = await writer.write(
    ordered,
    imagesOf(findings.flatMap(({ expected, found }) => [(expected ?? found)!, (found ?? expected)!])),
  );
  if (!allMet(ordered, counts)) throw notOneRow();
}

/** A repair that the target's own log shows as replicated, so that it is not sent back. */
export async function repairMarked(
  context: Pick<JobContext, 'control' | 'map'>,
  writer: RowWriter,
  pair: TablePair,
  findings: Map<string, Finding>,
) {
  if (findings.size === 0) return;
  await (await trailOf(context, pair.subscription))?.mark(writer);
  await repair(writer, pair, [...findings.values()]);
}
