import { formatPosition, parsePosition } from '../model/position.ts';
import type { Segments } from '../scheduling/sequencer.ts';
import type { Envelope } from '../wire/envelope.ts';
import type { Control } from './control.ts';

const SEGMENTS = 'qrelay_segments';

/** A queue collects one large transaction at a time. */
export async function readStaged(control: Control, queue: string): Promise<Segments | undefined> {
  const columns = 'src_commit_lsn, epoch, segment';
  const [last] = await control.select(SEGMENTS, { recvq: queue }, { columns, order: 'segment DESC', limit: 1 });
  return (
    last && {
      position: parsePosition(last.src_commit_lsn!),
      epoch: Number(last.epoch),
      count: Number(last.segment) + 1,
    }
  );
}

/** A first segment replaces whatever was staged before. */
export async function stageSegment(
  control: Control,
  queue: string,
  { position, epoch, segment }: Envelope,
  body: Buffer,
) {
  if (segment === 0) await clearSegments(control, queue);
  await control.insert(SEGMENTS, [{ recvq: queue, segment, src_commit_lsn: formatPosition(position), epoch, body }]);
}

export async function readSegment(control: Control, queue: string, { position, epoch }: Segments, segment: number) {
  const match = { recvq: queue, segment, epoch, src_commit_lsn: formatPosition(position) };
  const [row] = await control.select<{ body: Buffer }>(SEGMENTS, match, { columns: 'body' });
  if (!row)
    throw new Error(`Segment ${segment} of the transaction at ${formatPosition(position)} is no longer staged.`);
  return row.body;
}

export async function clearSegments(control: Control, queue: string): Promise<void> {
  await control.delete(SEGMENTS, { recvq: queue });
}
