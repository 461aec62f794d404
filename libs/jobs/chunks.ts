import sql from 'sql-template-tag';
import { databaseOf } from '../config/config.ts';
import { Control, type Fields } from '../control/control.ts';
import { CHUNKS } from '../control/job-layout.ts';
import type { SqlSession } from '../engines/engine.ts';
import { connect } from '../engines/registry.ts';
import { pause } from '../runtime/scope.ts';
import { type JobContext, seatLease } from './job.ts';

const WAIT_MS = 100;

/** A part of a job that commits by itself, together with the record that it is done. */
export interface JobChunk<Spec> {
  number: number;
  /** Chunks that were cut together, as from one snapshot. */
  batch: number;
  subscription: string;
  spec: Spec;
}

export interface TableChunks {
  chunks: number;
  done: number;
  rows: number;
}

/** All or none are stored. One with a `problem` counts as done. */
export function addChunks<Spec>(
  { control, job }: JobContext,
  batch: number,
  chunks: { subscription: string; spec: Spec; problem?: string }[],
): Promise<void> {
  return control.transaction(async (inside) => {
    const [last] = await inside.select(CHUNKS, { job_id: job.id }, { columns: 'MAX(chunk_no) AS highest' });
    await inside.insert(
      CHUNKS,
      chunks.map(({ subscription, spec, problem }, i) => ({
        job_id: job.id,
        chunk_no: Number(last?.highest ?? 0) + i + 1,
        batch_no: batch,
        subname: subscription,
        state: problem ? 'done' : 'waiting',
        spec: JSON.stringify(spec),
        error_text: problem,
      })),
    );
  });
}

export async function firstChunk<Spec>(control: Control, match: Fields): Promise<JobChunk<Spec> | undefined> {
  const [row] = await control.select(CHUNKS, match, { order: 'chunk_no', limit: 1 });
  return (
    row && {
      number: Number(row.chunk_no),
      batch: Number(row.batch_no),
      subscription: row.subname!,
      spec: JSON.parse(row.spec!),
    }
  );
}

/** By subscription. */
export async function countChunks(control: Control, id: string): Promise<Map<string, TableChunks>> {
  const tables = await control.session.query(sql`
    SELECT subname, COUNT(*) AS total, COUNT(CASE WHEN state = 'done' THEN 1 END) AS finished, SUM(done_rows) AS handled
      FROM ${control.name(CHUNKS)} WHERE job_id = ${id} GROUP BY subname`);
  return new Map(
    tables.map((row) => [
      row.subname!,
      { chunks: Number(row.total), done: Number(row.finished), rows: Number(row.handled) },
    ]),
  );
}

/** Call inside the chunk's own transaction. Throws if the chunk was done or withdrawn meanwhile. */
export async function markDone(
  { control, job, seat }: JobContext,
  session: SqlSession,
  { number, batch }: JobChunk<unknown>,
  rows: number,
  problem?: string,
): Promise<void> {
  const marked = await new Control(session, control.schema).update(
    CHUNKS,
    { state: 'done', done_rows: rows, error_text: problem },
    { job_id: job.id, chunk_no: number, batch_no: batch, state: 'taken', seat },
  );
  if (marked !== 1) throw new Error(`A chunk of job ${job.id} was superseded.`);
}

/** Only for whoever has the seat's lease. */
export async function giveBackChunks(control: Control, id: string, seat: number): Promise<void> {
  await control.update(CHUNKS, { state: 'waiting', seat: null }, { job_id: id, state: 'taken', seat });
}

/** Gives each lane one chunk after another. Returns once the whole batch is done, in this seat or in others. */
export async function workThrough<Spec>(
  context: JobContext,
  batch: number,
  lanes: ((chunk: JobChunk<Spec>) => Promise<void>)[],
): Promise<void> {
  const { control, job, seat, scope } = context;
  const waiting = { job_id: job.id, batch_no: batch, state: 'waiting' };
  const unfinished = sql`job_id = ${job.id} AND batch_no = ${batch} AND state IN ('waiting', 'taken')`;
  const run = async (lane: (typeof lanes)[number]) => {
    for (let chunk = await firstChunk<Spec>(control, waiting); chunk; chunk = await firstChunk(control, waiting)) {
      if (await control.update(CHUNKS, { state: 'taken', seat }, { ...waiting, chunk_no: chunk.number }))
        await lane(chunk);
    }
  };
  for (; ; await pause(WAIT_MS, scope.signal)) {
    scope.signal.throwIfAborted();
    await Promise.all(lanes.map(run));
    // One statement, since a chunk may go from taken back to waiting between two.
    const seen = await control.select(CHUNKS, unfinished, { columns: 'DISTINCT state, seat' });
    if (seen.length === 0) return;
    for (const other of seen) if (other.state === 'taken') await relieveIfGone(context, Number(other.seat));
  }
}

/** Taking the seat for a moment also ends the connections of a holder that has frozen. */
async function relieveIfGone({ config, map, control, job }: JobContext, seat: number): Promise<void> {
  const lease = seatLease(job.id, seat);
  if (await control.session.isLeased(lease)) return;
  const db = await connect(databaseOf(config, map.target).url());
  try {
    if (await db.tryLease(lease)) await giveBackChunks(control, job.id, seat);
  } finally {
    await db.close();
  }
}
