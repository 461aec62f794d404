import type { ControlType } from '../engines/dialect.ts';
import { SOURCE_TABLES } from './source-layout.ts';
import { TARGET_TABLES } from './target-layout.ts';

export type Side = 'source' | 'target';

/** A type, then any standard SQL that follows it in a column definition. */
type ColumnLayout = ControlType | `${ControlType} ${string}`;

export interface TableLayout {
  key: string;
  columns: Record<string, ColumnLayout>;
  indexes?: string[];
}

export type Layouts = Record<Side, Record<string, TableLayout>>;

/** The tables of capture and apply, described in docs/control-tables.md. */
export const REPLICATION_TABLES: Layouts = { source: SOURCE_TABLES, target: TARGET_TABLES };
