import type { Layouts, TableLayout } from './layout.ts';

/** Two names, since a database may be both a source and a target. */
export const AUDIT_TRAILS = { source: 'qrelay_source_audit', target: 'qrelay_target_audit' };

const audit: TableLayout = {
  key: 'audit_id',
  columns: {
    audit_id: 'serial',
    audit_time: 'time NOT NULL',
    request_id: 'code NOT NULL',
    user_name: 'name NOT NULL',
    client_address: 'name',
    operation: 'code NOT NULL',
    subject: 'text NOT NULL',
    parameters: 'text',
    outcome: 'code NOT NULL',
    description: 'text',
  },
  indexes: ['request_id'],
};

export const ADMIN_TABLES: Layouts = {
  source: { [AUDIT_TRAILS.source]: audit },
  target: { [AUDIT_TRAILS.target]: audit },
};
