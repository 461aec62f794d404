import sql from 'sql-template-tag';
import { command } from '../control/advice.ts';
import { Control } from '../control/control.ts';
import { CHUNKS, DIFFERENCES } from '../control/job-layout.ts';
import { readSubscriptions } from '../control/targets.ts';
import { type Database, isRefusal } from '../engines/engine.ts';
import type { RowWriter } from '../engines/target.ts';
import { addChunks, countChunks, type JobChunk, markDone, workThrough } from '../jobs/chunks.ts';
import { connectSource, openWriter, readCapture } from '../jobs/connect.ts';
import { findExposed, MAY_EXPOSE } from '../jobs/hidden-columns.ts';
import type { JobContext, JobResult, JobSteps, TableResult } from '../jobs/job.ts';
import { invite } from '../jobs/store.ts';
import type { RowValues } from '../model/change.ts';
import { QrelayError } from '../model/errors.ts';
import { isPending, type Subscription } from '../model/subscription.ts';
import {
  countDifferences,
  DIFFERENCE_KINDS,
  type DifferenceStatus,
  deleteDifferences,
  readDifferences,
  readSizes,
  storeDifferences,
} from './differences.ts';
import { type KeyRange, type Readers, scanRange, splitByKey, WHOLE_TABLE } from './scan.ts';
import { openReaders, PAGE_KEYS, type Page, pageLength, settle } from './settle.ts';
import { pairTables, type Row, TablePair, whyIncomparable } from './table-pair.ts';

/** No chunk depends on a snapshot, so those of every attempt belong together. */
const BATCH = 0;

/** A table, or why it cannot be compared. */
type Tables = Map<string, TablePair | string>;

/** Scans both sides for suspects while they are written, then settles those in the stream's order. */
export const diffSteps: JobSteps = {
  async lead(context) {
    const { control, job, map, shared } = context;
    const source = await connectSource(context);
    const tables = await tablesOf(context, source);
    if ((await countChunks(control, job.id)).size === 0) await plan(context, source, tables);
    if (shared) await invite(context, { batch: BATCH });
    await scan(context, source, tables, shared ? 1 : map.agents);
    const suspected = new Set((await countDifferences(control, job.id)).map(({ subscription }) => subscription));
    const pairs = [...suspected].map((name) => tables.get(name)).filter((pair) => pair instanceof TablePair);
    const obstacle = await settle(context, source, pairs, suspectsOf(context, pairs), job.options.repair === true);
    const result = await summarise(context, source, tables, obstacle);
    if (job.options.log === false) await control.delete(DIFFERENCES, { job_id: job.id, status: 'repaired' });
    return result;
  },

  async help(context) {
    const source = await connectSource(context);
    await scan(context, source, await tablesOf(context, source), 1);
  },
};

async function chosen({ control, map, job }: JobContext): Promise<Subscription[]> {
  return (await readSubscriptions(control, map.queue)).filter(
    ({ name }) => name === (job.options.subscription ?? name),
  );
}

async function tablesOf(context: JobContext, source: Database): Promise<Tables> {
  const subscriptions = (await chosen(context)).filter((one) => whyIncomparable(one) === undefined);
  const pairs = await pairTables(source, context.control.session, subscriptions, context.config);
  const exposed = new Set((await findExposed(context, source, subscriptions)).map(({ subscription }) => subscription));
  return new Map(
    subscriptions.map((subscription, i) => {
      if (exposed.has(subscription)) return [subscription.name, MAY_EXPOSE];
      const pair = pairs[i]!;
      const problem = isPending(subscription) ? 'It is still being loaded.' : undefined;
      return [subscription.name, problem ?? (pair instanceof QrelayError ? pair.message : pair)];
    }),
  );
}

async function plan(context: JobContext, source: Database, tables: Tables): Promise<void> {
  const { reader, close } = context.scope.own(await source.openReader());
  const chunks: { subscription: string; spec: KeyRange; problem?: string }[] = [];
  for (const [subscription, pair] of tables) {
    if (typeof pair === 'string') chunks.push({ subscription, spec: WHOLE_TABLE, problem: pair });
    else {
      for (const spec of await splitByKey(pair, source, reader, context.config.jobs.chunkRows))
        chunks.push({ subscription, spec });
    }
  }
  await close();
  await addChunks(context, BATCH, chunks);
}

function scan(context: JobContext, source: Database, tables: Tables, lanes: number): Promise<void> {
  const { job } = context;
  const lane = () => {
    let opening: Promise<[Readers, RowWriter]> | undefined;
    return async (chunk: JobChunk<KeyRange>) => {
      opening ??= Promise.all([openReaders(context, source), openWriter(context)]);
      const [readers, writer] = await opening;
      const control = new Control(writer, context.control.schema);
      const pair = tables.get(chunk.subscription) ?? 'It is no longer subscribed.';
      try {
        if (typeof pair === 'string') throw new QrelayError(pair);
        const rows = await scanRange(pair, readers, chunk.spec, job.options, (suspects) =>
          storeDifferences(
            control,
            job.id,
            pair,
            suspects.map((suspect) => ({ ...suspect, status: 'suspected' })),
          ),
        );
        await markDone(context, writer, chunk, rows);
      } catch (error) {
        if (!isRefusal(error) && !(error instanceof QrelayError)) throw error;
        await writer.rollback();
        await markDone(context, writer, chunk, 0, error.message);
      }
      await writer.commit();
    };
  };
  return workThrough(context, BATCH, Array.from({ length: lanes }, lane));
}

/** A repair that is refused gets a second try after all the others, which may have cleared its way. */
async function* suspectsOf({ control, job }: JobContext, pairs: TablePair[]): AsyncGenerator<Page, void> {
  const { repair, log = true } = job.options;
  for (const status of ['suspected', 'deferred'] as const) {
    const groups = (await countDifferences(control, job.id)).filter((group) => group.status === status);
    groups.sort((a, b) => DIFFERENCE_KINDS.indexOf(a.kind) - DIFFERENCE_KINDS.indexOf(b.kind));
    for (const { subscription, kind } of groups) {
      const pair = pairs.find(({ name }) => name === subscription);
      for (let above: string | undefined; pair; ) {
        const filter = { subscription, kind, status, above };
        const length = pageLength(await readSizes(control, job.id, filter, PAGE_KEYS));
        if (length === 0) break;
        const suspects = await readDifferences(control, job.id, filter, length);
        above = suspects.at(-1)!.id;
        const keys = suspects.map(({ key }) => keyFrom(pair, key));
        const record: Page['record'] = async (inside, findings, exact, moving) => {
          const statusOf = (error?: string): DifferenceStatus => {
            if (!exact || !repair) return exact ? 'open' : 'unconfirmed';
            return error === undefined ? 'repaired' : status === 'suspected' ? 'deferred' : 'open';
          };
          const settled = [...findings.values()].map((finding) => {
            const outcome = { ...finding, status: statusOf(finding.error) };
            return log || outcome.status !== 'repaired'
              ? outcome
              : { ...outcome, expected: undefined, found: undefined };
          });
          await deleteDifferences(
            inside,
            suspects.map(({ id }) => id),
          );
          const unsure = [...(moving?.values() ?? [])].map((finding) => ({
            ...finding,
            status: 'unconfirmed' as const,
          }));
          await storeDifferences(inside, job.id, pair, [...settled, ...unsure]);
        };
        yield { pair, keys, record };
      }
    }
  }
}

function keyFrom(pair: TablePair, stored: RowValues): Row {
  const names = pair.identity.map((column) => pair.sourceColumns[column]!.name);
  if (!names.every((name) => Object.hasOwn(stored, name)))
    throw new QrelayError(`The key of ${pair.name} has changed since its scan.`, 'Start another diff.');
  return names.map((name) => stored[name] ?? null);
}

async function summarise(context: JobContext, source: Database, tables: Tables, obstacle?: string): Promise<JobResult> {
  const { config, control, job, map } = context;
  const results = new Map<string, TableResult>();
  for (const [name, { rows }] of [...(await countChunks(control, job.id))].sort(([a], [b]) => (a < b ? -1 : 1))) {
    const table = tables.get(name) ?? 'It is no longer subscribed.';
    const problem = typeof table === 'string' ? table : undefined;
    results.set(name, { name, rows, missing: 0, extra: 0, changed: 0, repaired: 0, unconfirmed: 0, problem });
  }
  const failed = sql`job_id = ${job.id} AND error_text IS NOT NULL`;
  for (const row of await control.select(CHUNKS, failed, { columns: 'subname, error_text' }))
    results.get(row.subname!)!.problem = row.error_text!;
  for (const { subscription, kind, status, count } of await countDifferences(control, job.id)) {
    const result = results.get(subscription)!;
    result[kind] += count;
    if (status === 'repaired') result.repaired += count;
    else if (status !== 'open') result.unconfirmed += count;
  }

  const unsure = [...results.values()].filter(({ unconfirmed }) => unconfirmed > 0).map(({ name }) => name);
  const notes = (await chosen(context)).flatMap((one) => {
    const why = whyIncomparable(one);
    return why ? `${one.name} is left out, since ${why}.` : [];
  });
  if (unsure.length > 0) {
    const cause =
      obstacle ?? `${unsure.join(', ')} ${unsure.length > 1 ? 'are' : 'is'} not active, or written at both ends`;
    const effect = job.options.repair ? ', and were not repaired' : '';
    notes.push(`Since ${cause}, the unconfirmed differences may be changes that are still on their way${effect}.`);
  }
  for (const { name, outOfSync } of (await readCapture(context, source)).sent.subscriptions) {
    if (!outOfSync || !results.has(name)) continue;
    const mend = command(config, 'refresh', `${map.name}/${name}`);
    notes.push(`${name} is out of sync: ${outOfSync}. A repair does not mend that. To load it again: ${mend}`);
  }
  return { tables: [...results.values()], notes };
}
