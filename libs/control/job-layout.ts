import type { Layouts } from './layout.ts';

export const JOB_TABLES: Layouts = { source: {}, target: {} };
