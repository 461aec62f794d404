import { raw, type Sql } from 'sql-template-tag';
import type { Database } from '../engines/engine.ts';
import { formatPosition, type Position, parsePosition } from '../model/position.ts';
import type { Micros } from '../model/time.ts';
import { type Control, type Fields, instant, NOW, stateFields } from './control.ts';
import { hasControlTables } from './migrate.ts';

export const RECEIVE_QUEUES = 'ibmqrep_recvqueues';
export const CHECKPOINTS = 'qrelay_checkpoints';

/** A queue stopped by a `gap` starts again by itself if the missing messages turn up. */
export type StopCause = 'operator' | 'transaction' | 'gap' | 'rewound' | 'error';

export interface Stop {
  cause: StopCause;
  reason: string;
  /** What `queue skip` would pass over. */
  position?: Position;
}

export const REWOUND: Stop = {
  cause: 'rewound',
  reason:
    "The source's log is behind what has been applied: it was restored from a backup, or failed over and lost commits.",
};

export interface ReceiveQueue {
  name: string;
  queue: string;
  /** Null until it is learnt from the first message, where the target was set up without the source. */
  installation: string | null;
  agents: number;
  stop?: Stop;
  skip?: Position;
  /** Subscriptions that were removed, whose changes may still be queued. */
  retired: string[];
  /** Rises whenever the queue's state or subscriptions change. Apply copies it to `seenRevision`. */
  revision: number;
  seenRevision: number;
  /** How many transactions `queue peek` is waiting to see. */
  headWanted: number;
  definedBy: string;
}

const COLUMNS = `recvq, repqmapname, installation, num_apply_agents, state, state_info, stop_cause, stop_lsn, skip_lsn,
  retired, revision, seen_revision, head_wanted, defined_by`;

export async function readReceiveQueues(control: Control, match: Fields = {}): Promise<ReceiveQueue[]> {
  const position = (text?: string | null) => (text ? parsePosition(text) : undefined);
  return (await control.select(RECEIVE_QUEUES, match, { columns: COLUMNS })).map((row) => ({
    name: row.repqmapname!,
    queue: row.recvq!,
    installation: row.installation ?? null,
    agents: Number(row.num_apply_agents),
    stop:
      row.state === 'A'
        ? undefined
        : {
            cause: (row.stop_cause ?? 'operator') as StopCause,
            reason: row.state_info ?? 'Stopped.',
            position: position(row.stop_lsn),
          },
    skip: position(row.skip_lsn),
    retired: JSON.parse(row.retired ?? '[]'),
    revision: Number(row.revision),
    seenRevision: Number(row.seen_revision),
    headWanted: Number(row.head_wanted),
    definedBy: row.defined_by!,
  }));
}

export async function readReceiveQueue(control: Control, queue: string): Promise<ReceiveQueue | undefined> {
  return (await readReceiveQueues(control, { recvq: queue }))[0];
}

/** For a database that may never have been set up. */
export async function findReceiveQueues(control: Control<Database>, match: Fields = {}): Promise<ReceiveQueue[]> {
  return (await hasControlTables(control, 'target')) ? readReceiveQueues(control, match) : [];
}

/** Changes the queue's row, and tells apply to look again. */
export async function revise(
  control: Control,
  queue: string,
  changes: Fields = {},
  match: Fields = {},
): Promise<boolean> {
  return (
    (await control.update(
      RECEIVE_QUEUES,
      { ...changes, revision: raw('revision + 1') },
      { ...match, recvq: queue },
    )) === 1
  );
}

/** Leaves an earlier stop in place, with its reason, unless that one would have ended by itself. */
export async function stopQueue(
  control: Control,
  queue: string,
  { cause, reason, position }: Stop,
  { head, match }: { head?: unknown; match?: Fields } = {},
) {
  const stop = {
    ...stateFields('I', reason),
    stop_cause: cause,
    stop_lsn: position === undefined ? null : formatPosition(position),
    head: head === undefined ? null : JSON.stringify(head),
  };
  return (
    (await revise(control, queue, stop, { ...match, state: 'A' })) ||
    (await revise(control, queue, stop, { ...match, stop_cause: 'gap' }))
  );
}

export function startQueue(
  control: Control,
  queue: string,
  changes: Fields = {},
  match: Fields = {},
): Promise<boolean> {
  return revise(
    control,
    queue,
    { ...stateFields('A'), stop_cause: null, stop_lsn: null, head: null, ...changes },
    match,
  );
}

export interface Checkpoint {
  position: Position;
  /** When the source committed the last applied transaction, as far as that is known. */
  commitTime?: Micros;
  /** When the target did. Absent once a stop or an operator has moved the checkpoint on from that commit. */
  appliedTime?: Micros;
}

/** With `lock`, waits out a commit whose outcome is not known yet. */
export async function readCheckpoint(control: Control, queue: string, lock = false): Promise<Checkpoint> {
  const { micros } = control.session.dialect;
  const columns = `src_commit_lsn, ${micros('src_trans_time')} AS committed, ${micros('applied_time')} AS applied`;
  const [row] = await control.select(CHECKPOINTS, { recvq: queue }, { columns, lock });
  const time = (text?: string | null) => (text ? Number(text) : undefined);
  return {
    position: parsePosition(row!.src_commit_lsn!),
    commitTime: time(row!.committed),
    appliedTime: time(row!.applied),
  };
}

/** The exactly-once record: it changes one row only if nothing else has moved the checkpoint since `from`. */
export function moveCheckpoint(
  control: Control,
  queue: string,
  from: Position,
  to: Position,
  commitTime?: Micros,
  isCommit = commitTime !== undefined,
): Sql {
  const times = {
    src_trans_time: commitTime === undefined ? undefined : instant(commitTime),
    applied_time: isCommit ? NOW : to === from ? undefined : null,
  };
  return control.updateStatement(
    CHECKPOINTS,
    { src_commit_lsn: formatPosition(to), ...times },
    { recvq: queue, src_commit_lsn: formatPosition(from) },
  );
}
