import type { Layouts } from './layout.ts';

export const ALERT_TABLES: Layouts = { source: {}, target: {} };
