import type { TableLayout } from './layout.ts';

export const state = {
  state: 'code NOT NULL',
  state_time: 'time DEFAULT CURRENT_TIMESTAMP',
  state_info: 'text',
} as const;
export const counters = (...names: string[]) => Object.fromEntries(names.map((name) => [name, 'integer' as const]));
export const trace: TableLayout = {
  key: 'trace_id',
  columns: {
    trace_id: 'serial',
    trace_time: 'time NOT NULL',
    operation: 'code NOT NULL',
    description: 'text NOT NULL',
  },
  indexes: ['trace_time'],
};
