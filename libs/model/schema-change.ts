import { randomUUID } from 'node:crypto';
import type { DefinedColumn, DefinedPartition, Followed } from './definition.ts';
import type { NameCase } from './names.ts';
import type { Reshaping } from './reshaping.ts';
import type { ApplyRules, LoadMode, SchemaRules } from './subscription.ts';
import type { Blueprint, TableName } from './table.ts';

export const TABLE_DROPPED = 'the source table was dropped';

export type Renames = [from: string, to: string][];

/** One thing for a target to do, in the source's names. Doing it to a table that has it already changes nothing. */
export type SchemaStep =
  | { kind: 'create-table'; rule: NewTableRule; key: string[]; maskKeyId?: string }
  | { kind: 'rename-table'; from: TableName; to: TableName }
  | { kind: 'drop-table' }
  | { kind: 'add-column'; column: DefinedColumn }
  | { kind: 'rename-columns'; renames: Renames }
  | { kind: 'widen-column'; from: string; column: DefinedColumn }
  | { kind: 'allow-null'; name: string }
  | { kind: 'drop-column'; name: string; destroy: boolean }
  | { kind: 'labels'; column: DefinedColumn; renames: Renames }
  | { kind: 'drop-constraint'; name: string; unique?: string[] }
  | { kind: 'add-partition'; partition: DefinedPartition }
  /** Between these two, updates bring values that the log did not have. With `strict`, each must find its row. */
  | { kind: 'fill'; strict: boolean }
  | { kind: 'filled' }
  /** The rows that follow cannot be applied to the table as it stands. */
  | { kind: 'halt'; reason: string };

/** The rule under which a new table is subscribed. */
export type NewTableRule = ApplyRules & SchemaRules & Reshaping & { target?: string; load: LoadMode };

export interface SourceNaming {
  engine: string;
  nameCase: NameCase;
  defaultSchema: string;
}

/** What travels to the target, in its place among a transaction's rows. */
export interface SchemaChange {
  /** By which a target that cannot roll DDL back knows that it has made it. */
  id: string;
  subscription: string;
  source: SourceNaming;
  steps: SchemaStep[];
  /** For a new table, or for the types and functions that new columns need. */
  blueprint?: Blueprint;
}

export function schemaChange(
  subscription: string,
  { engine, nameCase, defaultSchema }: SourceNaming,
  steps: SchemaStep[],
  blueprint?: Blueprint,
): SchemaChange {
  return { id: randomUUID(), subscription, source: { engine, nameCase, defaultSchema }, steps, blueprint };
}

/** How a table gets from one definition to the next. */
export interface Evolution {
  followed: Followed;
  steps: SchemaStep[];
  /** Why the target can no longer be trusted to match, if it cannot. */
  lost?: string;
}
