import { OraError } from './adapt.ts';
import type { StandInTable } from './dictionary.ts';
import type { RedoText } from './redo-text.ts';

const GROUPS = 3;
const RECORDS_PER_LOG = 400;
const PIECE_CHARACTERS = 4000;
export const INCARNATION = 900;

export const CONTENTS_COLUMNS = `scn NUMERIC(20), operation_code NUMERIC(3), xid VARBINARY, data_obj# NUMERIC(20),
  seg_owner VARCHAR, table_name VARCHAR, row_id VARCHAR, "ROLLBACK" NUMERIC(1), csf NUMERIC(1), "TIMESTAMP" TIMESTAMP(0),
  sql_redo VARCHAR, src_con_name VARCHAR, username VARCHAR`;

export interface RedoRecord {
  xid: string;
  table?: StandInTable;
  isUndo?: boolean;
  container?: string;
  user?: string;
  /** Asked for when it is mined, since LogMiner uses the catalog of that time. */
  text(): RedoText[];
}

export interface Log {
  thread: number;
  sequence: number;
  first: bigint;
  next?: bigint;
  isDeleted?: boolean;
  records: (RedoRecord & { scn: bigint; order: number; time: string })[];
}

export const bare =
  (code: number, sql: string | null = null) =>
  () => [{ code, rowId: 'AAAAAAAAAAAAAAAAAA', sql }];

const onlineName = ({ thread, sequence }: Log) => `/redo/${thread}_${sequence % GROUPS}.log`;
const archiveName = ({ thread, sequence }: Log) => `/archive/${thread}_${sequence}.arc`;

/** The redo logs of each thread, online and archived. SCNs are past what a JavaScript number holds. */
export class Redo {
  scn = 2n ** 53n + 1n;
  readonly logs: Log[] = [];
  /** For a thread that has stopped writing to disk, the SCN at which it did. */
  readonly stalled = new Map<number, bigint>();
  /** How often a reader has asked how far the threads have written. */
  polls = 0;
  private order = 0;
  private lastWrite = this.scn;

  constructor(readonly threads: number) {
    for (let thread = 1; thread <= threads; thread++)
      this.logs.push({ thread, sequence: 1, first: this.scn, records: [] });
  }

  /** The record takes the present SCN. */
  write(thread: number, record: RedoRecord): void {
    this.current(thread).records.push({
      ...record,
      scn: this.scn,
      order: this.order++,
      time: new Date().toISOString().slice(0, 19),
    });
    this.lastWrite = this.scn;
  }

  /** Nothing more is written at the present SCN. */
  advance(): bigint {
    for (const { thread, records } of this.logs.filter(({ next }) => !next))
      if (records.length > RECORDS_PER_LOG) this.switchLog(thread);
    return this.scn++;
  }

  switchLog(thread = 1): void {
    const log = this.current(thread);
    log.next = ++this.scn;
    this.logs.push({ thread, sequence: log.sequence + 1, first: log.next, records: [] });
  }

  /** Archives everything, overwrites the online logs, and deletes the archives. */
  loseLogs(): void {
    for (let thread = 1; thread <= this.threads; thread++) for (let i = 0; i < GROUPS; i++) this.switchLog(thread);
    for (const log of this.logs) log.isDeleted = log.next !== undefined;
    this.lastWrite = this.advance();
  }

  open(file: string): Log {
    const log =
      this.online().find((one) => onlineName(one) === file) ??
      this.logs.find((one) => archiveName(one) === file && !one.isDeleted);
    if (!log) throw new OraError(1284, `file ${file} cannot be opened`);
    return log;
  }

  /** The rows of V$LOGMNR_CONTENTS: only from the logs that were added, and only what is on disk. */
  mine(logs: Log[], from: bigint, to: bigint, container: string): unknown[][] {
    const records = logs
      .flatMap(({ records, thread }) =>
        records.filter(({ scn }) => scn >= from && scn <= to && scn < this.written(thread)),
      )
      .sort((a, b) => a.order - b.order);
    return records.flatMap((record) =>
      record.text().flatMap(({ code, rowId, sql }) => {
        const { scn, xid, table, isUndo, time } = record;
        const pieces = sql?.match(new RegExp(`.{1,${PIECE_CHARACTERS}}`, 'gsu')) ?? [null];
        return pieces.map((piece, i) => [
          ...[scn, code, Buffer.from(xid, 'hex'), table?.id ?? 0, table?.schema, table?.name, rowId, isUndo ? 1 : 0],
          ...[i + 1 < pieces.length ? 1 : 0, time, piece, record.container ?? container, record.user ?? 'UNKNOWN'],
        ]);
      }),
    );
  }

  readonly views: Record<string, () => [string, unknown[][]]> = {
    v$thread: () => [
      'thread#, status, enable_change#, last_redo_change#',
      this.logs.filter(({ next }) => !next).map(({ thread }) => [thread, 'OPEN', INCARNATION, this.written(thread)]),
    ],
    v$log: () => [
      'group#, thread#, sequence#, first_change#, next_change#, status',
      this.online().map((log) => [
        this.groupOf(log),
        log.thread,
        log.sequence,
        log.first,
        log.next ?? 2n ** 64n - 1n,
        log.next ? 'INACTIVE' : 'CURRENT',
      ]),
    ],
    v$logfile: () => ['group#, member, status', this.online().map((log) => [this.groupOf(log), onlineName(log), null])],
    v$archived_log: () => [
      'thread#, sequence#, name, first_change#, next_change#, blocks, block_size, resetlogs_change#, status, standby_dest, dest_id',
      this.logs
        .filter(({ next }) => next)
        .map((log) => [
          ...[
            log.thread,
            log.sequence,
            log.isDeleted ? null : archiveName(log),
            log.first,
            log.next,
            log.records.length,
            512,
          ],
          ...[INCARNATION, log.isDeleted ? 'D' : 'A', 'NO', 1],
        ]),
    ],
  };

  /** Everything below it is on disk. */
  private written(thread: number): bigint {
    return this.stalled.get(thread) ?? (this.lastWrite < this.scn ? this.lastWrite + 1n : this.scn);
  }

  private current(thread: number): Log {
    return this.logs.findLast((log) => log.thread === thread);
  }

  private online(): Log[] {
    return this.logs.filter(({ thread, sequence }) => sequence > this.current(thread).sequence - GROUPS);
  }

  private groupOf({ thread, sequence }: Log): number {
    return thread * GROUPS + (sequence % GROUPS);
  }
}
