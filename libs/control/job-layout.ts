import type { Layouts } from './layout.ts';

export const JOBS = 'qrelay_jobs';
export const CHUNKS = 'qrelay_job_chunks';
export const DIFFERENCES = 'qrelay_differences';
export const LIMITS = 'qrelay_limits';

export const JOB_TABLES: Layouts = {
  source: {},
  target: {
    [JOBS]: {
      key: 'job_id',
      columns: {
        job_id: 'code',
        recvq: 'name NOT NULL',
        kind: 'code NOT NULL',
        state: 'code NOT NULL',
        options: 'json NOT NULL',
        attempts: 'integer DEFAULT 0',
        failures: 'integer DEFAULT 0',
        invitation: 'json',
        total_chunks: 'integer DEFAULT 0',
        done_chunks: 'integer DEFAULT 0',
        done_rows: 'integer DEFAULT 0',
        outcome: 'json',
        error_text: 'text',
        created_time: 'time NOT NULL',
        ended_time: 'time',
      },
      indexes: ['recvq, state', 'recvq, created_time'],
    },
    [CHUNKS]: {
      key: 'job_id, chunk_no',
      columns: {
        job_id: 'code',
        chunk_no: 'integer',
        batch_no: 'integer NOT NULL',
        subname: 'name NOT NULL',
        state: 'code NOT NULL',
        seat: 'integer',
        spec: 'text NOT NULL',
        done_rows: 'integer DEFAULT 0',
        error_text: 'text',
      },
      indexes: ['job_id, state, chunk_no'],
    },
    [DIFFERENCES]: {
      key: 'difference_id',
      columns: {
        difference_id: 'serial',
        job_id: 'code NOT NULL',
        subname: 'name NOT NULL',
        kind: 'code NOT NULL',
        status: 'code NOT NULL',
        copies: 'integer NOT NULL',
        row_size: 'integer NOT NULL',
        row_key: 'json NOT NULL',
        source_row: 'json',
        target_row: 'json',
        error_text: 'text',
      },
      indexes: ['job_id, difference_id', 'job_id, status, subname, kind, difference_id'],
    },
    [LIMITS]: {
      key: 'recvq, purpose',
      columns: {
        recvq: 'name',
        purpose: 'code',
        token: 'code NOT NULL',
        limit_lsn: 'code',
        limit_time: 'time',
        seen: "code DEFAULT 'N'",
      },
    },
  },
};
