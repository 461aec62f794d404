import type { ControlType } from '../engines/dialect.ts';

export type Side = 'source' | 'target';

/** A type, then any standard SQL that follows it in a column definition. */
type ColumnLayout = ControlType | `${ControlType} ${string}`;

export interface TableLayout {
  key: string;
  columns: Record<string, ColumnLayout>;
  indexes?: string[];
}

export type Layouts = Record<Side, Record<string, TableLayout>>;

const state = { state: 'code NOT NULL', state_time: 'time DEFAULT CURRENT_TIMESTAMP', state_info: 'text' } as const;
const counters = (...names: string[]) => Object.fromEntries(names.map((name) => [name, 'integer' as const]));
const trace: TableLayout = {
  key: 'trace_id',
  columns: {
    trace_id: 'serial',
    trace_time: 'time NOT NULL',
    operation: 'code NOT NULL',
    description: 'text NOT NULL',
  },
  indexes: ['trace_time'],
};

/** The tables of capture and apply, described in docs/control-tables.md. */
export const REPLICATION_TABLES: Layouts = {
  source: {
    qrelay_installations: {
      key: 'name',
      columns: {
        name: 'name',
        id: 'code NOT NULL',
        publication: 'name',
        released_lsn: 'code',
        revision: 'integer DEFAULT 0',
      },
    },
    qrelay_alterations: { key: 'table_id', columns: { table_id: 'name', previous: 'text NOT NULL' } },
    ibmqrep_sendqueues: {
      key: 'sendq',
      columns: {
        sendq: 'name',
        pubqmapname: 'name NOT NULL',
        installation: 'code NOT NULL',
        message_format: 'code NOT NULL',
        ...state,
        max_message_size: 'integer NOT NULL',
        trans_batch_sz: 'integer NOT NULL',
        options: 'json',
        epoch: 'integer DEFAULT 0',
        confirmed_lsn: 'code NOT NULL',
        restart_lsn: 'code NOT NULL',
        defined_by: 'code NOT NULL',
      },
    },
    ibmqrep_subs: {
      key: 'sendq, subname',
      columns: {
        sendq: 'name',
        subname: 'name',
        source_owner: 'name NOT NULL',
        source_name: 'name NOT NULL',
        target_owner: 'name',
        target_name: 'name',
        subtype: "code DEFAULT 'U'",
        has_loadphase: 'code NOT NULL',
        ...state,
        source_id: 'name NOT NULL',
        partition_ids: 'json NOT NULL',
        start_lsn: 'code NOT NULL',
        options: 'json',
        layout: 'json',
        snapshot: 'code',
        defined_by: 'code NOT NULL',
      },
    },
    ibmqrep_signal: {
      key: 'signal_id',
      columns: {
        signal_time: 'time DEFAULT CURRENT_TIMESTAMP',
        signal_type: "code DEFAULT 'CMD'",
        signal_subtype: 'code',
        signal_input_in: 'text',
        signal_state: "code DEFAULT 'P'",
        signal_lsn: 'code',
        signal_id: 'serial',
      },
    },
    ibmqrep_capmon: {
      key: 'monitor_time, installation',
      columns: {
        monitor_time: 'time',
        installation: 'code',
        current_log_time: 'time',
        ...counters('current_memory', 'rows_processed', 'trans_processed', 'queues_in_error', 'retained_bytes'),
        restart_seq: 'code',
        current_seq: 'code',
      },
    },
    ibmqrep_capqmon: {
      key: 'monitor_time, sendq',
      columns: {
        monitor_time: 'time',
        sendq: 'name',
        ...counters('rows_published', 'trans_published', 'mq_messages', 'mq_bytes'),
      },
    },
    ibmqrep_captrace: trace,
  },
  target: {
    ibmqrep_recvqueues: {
      key: 'recvq',
      columns: {
        recvq: 'name',
        repqmapname: 'name NOT NULL',
        sendq: 'name NOT NULL',
        installation: 'code',
        num_apply_agents: 'integer NOT NULL',
        ...state,
        stop_cause: 'code',
        stop_lsn: 'code',
        skip_lsn: 'code',
        head: 'text',
        head_wanted: 'integer DEFAULT 0',
        retired: 'json',
        revision: 'integer DEFAULT 0',
        seen_revision: 'integer DEFAULT 0',
        defined_by: 'code NOT NULL',
      },
    },
    qrelay_checkpoints: {
      key: 'recvq',
      columns: { recvq: 'name', src_commit_lsn: 'code NOT NULL', src_trans_time: 'time', applied_time: 'time' },
    },
    ibmqrep_targets: {
      key: 'recvq, subname',
      columns: {
        recvq: 'name',
        subname: 'name',
        source_owner: 'name NOT NULL',
        source_name: 'name NOT NULL',
        target_owner: 'name NOT NULL',
        target_name: 'name NOT NULL',
        target_type: 'integer DEFAULT 1',
        subtype: "code DEFAULT 'U'",
        ...state,
        conflict_rule: 'code NOT NULL',
        conflict_action: 'code NOT NULL',
        error_action: 'code NOT NULL',
        oksqlstates: 'text',
        has_loadphase: 'code NOT NULL',
        key_columns: 'json NOT NULL',
        independent: 'code NOT NULL',
        load_id: 'code',
        load_lsn: 'code',
        load_replaces: "code DEFAULT 'N'",
        loaded_rows: 'integer DEFAULT 0',
        expected_rows: 'integer DEFAULT 0',
        pending_indexes: 'json',
        defined_by: 'code NOT NULL',
      },
    },
    ibmqrep_exceptions: {
      key: 'exception_id',
      columns: {
        exception_id: 'serial',
        exception_time: 'time DEFAULT CURRENT_TIMESTAMP',
        recvq: 'name NOT NULL',
        src_commit_lsn: 'code NOT NULL',
        src_trans_time: 'time',
        src_trans_id: 'code',
        subname: 'name',
        reason: 'code NOT NULL',
        sqlcode: 'integer',
        sqlstate: 'code',
        sqlerrmc: 'text',
        operation: 'code',
        text: 'text',
        is_applied: 'code NOT NULL',
        conflict_rule: 'code',
        before_row: 'json',
        after_row: 'json',
        found_row: 'json',
        status: 'code NOT NULL',
      },
      indexes: [
        'status, exception_time',
        ...['status', 'subname', 'reason', 'operation'].map((column) => `recvq, ${column}, exception_id`),
      ],
    },
    qrelay_spill: {
      key: 'recvq, subname, src_commit_lsn, part',
      columns: {
        recvq: 'name',
        subname: 'name',
        src_commit_lsn: 'code',
        part: 'integer',
        body_size: 'integer NOT NULL',
        body: 'bytes NOT NULL',
      },
    },
    qrelay_segments: {
      key: 'recvq, segment',
      columns: {
        recvq: 'name',
        segment: 'integer',
        src_commit_lsn: 'code NOT NULL',
        epoch: 'integer NOT NULL',
        body: 'bytes NOT NULL',
      },
    },
    ibmqrep_applymon: {
      key: 'monitor_time, recvq',
      columns: {
        monitor_time: 'time',
        recvq: 'name',
        ...counters('current_memory', 'qdepth', 'trans_applied', 'rows_applied'),
        ...counters('end2end_latency', 'capture_latency', 'qlatency', 'apply_latency', 'dbms_time'),
        ...counters('rows_not_applied', 'key_dependencies', 'monster_trans', 'spilled_rows'),
        oldest_trans: 'time',
        oldest_commit_lsn: 'code',
      },
    },
    qrelay_tablemon: {
      key: 'monitor_time, recvq, subname',
      columns: {
        monitor_time: 'time',
        recvq: 'name',
        subname: 'name',
        ...counters('rows_inserted', 'rows_updated', 'rows_deleted', 'truncates'),
      },
    },
    ibmqrep_applytrace: trace,
  },
};
