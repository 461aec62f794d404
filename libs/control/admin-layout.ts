import type { Layouts } from './layout.ts';

export const ADMIN_TABLES: Layouts = { source: {}, target: {} };
