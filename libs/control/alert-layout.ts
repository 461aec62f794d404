import type { Layouts, Side, TableLayout } from './layout.ts';

/** Each side has its own name for these, since a database can be both a source and a target. */
export const ALERTS: Record<Side, string> = { source: 'qrelay_capalerts', target: 'qrelay_applyalerts' };
export const SCHEDULES: Record<Side, string> = { source: 'qrelay_capschedules', target: 'qrelay_applyschedules' };
export const RUNS: Record<Side, string> = { source: 'qrelay_capruns', target: 'qrelay_applyruns' };

const tablesOf = (side: Side): Record<string, TableLayout> => ({
  [ALERTS[side]]: {
    key: 'qname',
    columns: { qname: 'name', revision: 'integer NOT NULL', alerts: 'json NOT NULL' },
  },
  [SCHEDULES[side]]: {
    key: 'qname, schedule_name',
    columns: { qname: 'name', schedule_name: 'name', cron: 'text NOT NULL', handled_time: 'time NOT NULL' },
  },
  [RUNS[side]]: {
    key: 'qname, schedule_name, run_number',
    columns: {
      qname: 'name',
      schedule_name: 'name',
      run_number: 'integer',
      due_time: 'time',
      started_time: 'time NOT NULL',
      ended_time: 'time',
      state: 'code NOT NULL',
      step_number: 'integer NOT NULL',
      state_info: 'text',
    },
  },
});

export const ALERT_TABLES: Layouts = { source: tablesOf('source'), target: tablesOf('target') };
