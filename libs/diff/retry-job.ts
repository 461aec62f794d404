import { command } from '../control/advice.ts';
import { closeExceptions, countExceptions, readExceptions } from '../control/exceptions.ts';
import { rowFromJson } from '../control/stored-rows.ts';
import { readSubscriptions } from '../control/targets.ts';
import { isRefusal, type SqlRow } from '../engines/engine.ts';
import { formatLine } from '../engines/lines.ts';
import { connectSource } from '../jobs/connect.ts';
import type { JobSteps } from '../jobs/job.ts';
import type { RowValues } from '../model/change.ts';
import { ChangeRow } from '../reshape/change-row.ts';
import { readerOf } from '../reshape/output.ts';
import { PAGE_KEYS, type Page, pageLength, settle } from './settle.ts';
import { pairTables, type Row, TablePair, whyIncomparable } from './table-pair.ts';

/** An exception names two rows at most: the old and the new. */
const PAGE_EXCEPTIONS = PAGE_KEYS / 2;

/**
 * The change in an exception is old, and later ones may have followed it. So a retry does not replay it: it makes the
 * rows that it names what the source has now.
 */
export const retrySteps: JobSteps = {
  async lead(context) {
    const { config, control, job, map } = context;
    const filter = { ...job.options.exceptions!, status: 'open' };
    const source = await connectSource(context);
    const subscriptions = [];
    for (const one of await readSubscriptions(control, map.queue)) {
      const own = { ...filter, subscription: filter.subscription ?? one.name };
      if (
        own.subscription === one.name &&
        (whyIncomparable(one) === undefined || one.reshaping.twoWay?.settles === false) &&
        (await readExceptions(control, own, 1)).length > 0
      )
        subscriptions.push(one);
    }
    const pairs = (await pairTables(source, control.session, subscriptions, config)).filter(
      (pair) => pair instanceof TablePair,
    );
    const notes = new Set<string>();
    let retried = 0;

    async function* pagesOf(pair: TablePair): AsyncGenerator<Page, void> {
      for (let above: string | undefined; ; ) {
        const read = await readExceptions(
          control,
          { ...filter, subscription: pair.name, above },
          PAGE_EXCEPTIONS,
          'oldest',
        );
        if (read.length === 0) return;
        const rows = read.slice(0, pageLength(read.map((row) => 2 * (row.after_row ?? row.before_row ?? '').length)));
        above = rows.at(-1)!.exception_id!;
        const named = rows
          .map((row) => ({ id: row.exception_id!, keys: keysOf(pair, row) }))
          .filter(({ keys }) => keys.length > 0);
        const record: Page['record'] = async (inside, findings, exact, moving) => {
          const refused = (key: Row) =>
            findings.get(formatLine(key))?.error !== undefined || moving?.has(formatLine(key));
          const ids = named.filter(({ keys }) => exact && !keys.some(refused)).map(({ id }) => id);
          retried += await closeExceptions(inside, { queue: map.queue, ids }, 'retried');
          if (exact && ids.length < named.length) {
            const why = command(config, 'diff', `${map.name}/${pair.name}`, '--repair');
            notes.add(
              pair.reshaped
                ? `Rows of ${pair.name} still have bad data, or the target refuses them. To see why: ${why}`
                : `The target still refuses rows of ${pair.name}. To see why: ${why}`,
            );
          } else if (!exact && pair.subscription.state !== 'active') notes.add(`${pair.name} is not active.`);
        };
        if (named.length > 0) yield { pair, keys: named.flatMap(({ keys }) => keys), record };
      }
    }
    async function* pages() {
      for (const pair of pairs) yield* pagesOf(pair);
    }

    const obstacle = await settle(context, source, pairs, pages(), true);
    if (obstacle) notes.add(`A retry takes its place among the changes, and cannot while ${obstacle}.`);
    const left = await countExceptions(control, filter);
    if (left > 0 && notes.size === 0) {
      notes.add(
        `Those left name no row of a subscribed table. Mend the target with \`${command(config, 'diff', map.name, '--repair')}\`, then dismiss them.`,
      );
    }
    return { tables: [], retried, left, notes: [...notes] };
  },
};

/** None for a TRUNCATE, or for rows that were logged without the columns that tell them apart today. */
function keysOf(pair: TablePair, exception: SqlRow): Row[] {
  const images = [exception.before_row, exception.after_row].map(rowFromJson).filter((image) => image !== null);
  return pair.reshaped ? mappedKeys(pair, images) : keysIn(pair, images);
}

function keysIn(pair: TablePair, images: RowValues[]): Row[] {
  const rows = images.map((image) =>
    pair.sourceColumns.map(({ name }) => (Object.hasOwn(image, name) ? image[name] : undefined)),
  );
  if (rows.some((row) => pair.identity.some((column) => row[column] === undefined))) return [];
  return rows.map((row) => pair.keyOf(row.map((value) => value ?? null)));
}

/** An exception has the row as it arrived, so its key is mapped first. */
function mappedKeys(pair: TablePair, images: RowValues[]): Row[] {
  const { inputs, outputs, key } = pair.reshaped!.mapping;
  const keyed = outputs.filter(({ name, isVolatile }) => (pair.keyless ? !isVolatile : key.includes(name)));
  const row = new ChangeRow({ columns: inputs });
  try {
    return keysIn(
      pair,
      images.map((image) => {
        row.assume(inputs.map(({ name }) => (Object.hasOwn(image, name) ? image[name] : undefined)));
        return Object.fromEntries([
          ...outputs.map(({ name }) => [name, null]),
          ...keyed.map((output) => [output.name, readerOf(output)(row)]),
        ]);
      }),
    );
  } catch (error) {
    if (!isRefusal(error)) throw error;
    return [];
  }
}
