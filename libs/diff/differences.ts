import sql, { join } from 'sql-template-tag';
import { shorten } from '../changes/describe.ts';
import type { Control } from '../control/control.ts';
import { DIFFERENCES } from '../control/job-layout.ts';
import { rowFromJson, rowToJson } from '../control/stored-rows.ts';
import type { RowValues } from '../model/change.ts';
import type { Row, TablePair } from './table-pair.ts';

/** In the order of repair, which frees a unique value before it is taken again. */
export const DIFFERENCE_KINDS = ['extra', 'changed', 'missing'] as const;
export type DifferenceKind = (typeof DIFFERENCE_KINDS)[number];

/** An `unconfirmed` one was found while changes could not reach the target, and may be one of those. */
const FINAL_STATUSES = ['open', 'repaired', 'unconfirmed'] as const;
/** A `suspected` one has yet to be confirmed, and a `deferred` one awaits a second try at its repair. */
export type DifferenceStatus = (typeof FINAL_STATUSES)[number] | 'suspected' | 'deferred';

export interface Suspect {
  key: Row;
  kind: DifferenceKind;
  /** About what its rows take up. */
  bytes: number;
}

export interface Finding extends Suspect {
  /** More than 1 only where the same row can be there several times. */
  copies: number;
  expected?: Row;
  found?: Row;
  /** The columns of a changed row that differ. */
  columns: number[];
  /** Why it cannot be repaired. */
  error?: string;
}

export interface Difference {
  id: string;
  subscription: string;
  kind: DifferenceKind;
  status: DifferenceStatus;
  copies: number;
  key: RowValues;
  /** Of a changed row, only the columns that differ. Long values are cut short. */
  source: RowValues | null;
  target: RowValues | null;
  error: string | null;
}

export function storeDifferences(
  control: Control,
  id: string,
  pair: TablePair,
  all: (Suspect & Partial<Finding> & { status: DifferenceStatus })[],
): Promise<void> {
  const nameOf = (column: number) => pair.sourceColumns[column]!.name;
  const shown = (row: Row | undefined, columns: number[] = []) => {
    const indexes = columns.length > 0 ? columns : pair.sourceColumns.keys();
    return row ? rowToJson(shorten(Object.fromEntries([...indexes].map((i) => [nameOf(i), row[i] ?? null])))) : null;
  };
  return control.insert(
    DIFFERENCES,
    all.map(({ key, kind, bytes, status, copies = 1, expected, found, columns, error }) => ({
      job_id: id,
      subname: pair.name,
      kind,
      status,
      copies,
      row_size: bytes,
      row_key: rowToJson(Object.fromEntries(pair.identity.map((column, i) => [nameOf(column), key[i] ?? null]))),
      source_row: shown(expected, columns),
      target_row: shown(found, columns),
      error_text: error,
    })),
  );
}

export interface DifferenceFilter {
  subscription?: string;
  kind?: DifferenceKind;
  /** By default, all that are final. */
  status?: DifferenceStatus;
  above?: string;
}

function matching(id: string, { subscription, kind, status, above }: DifferenceFilter) {
  const conditions = [sql`job_id = ${id}`, sql`status IN (${join(status ? [status] : [...FINAL_STATUSES])})`];
  if (subscription !== undefined) conditions.push(sql`subname = ${subscription}`);
  if (kind) conditions.push(sql`kind = ${kind}`);
  if (above) conditions.push(sql`difference_id > ${above}`);
  return join(conditions, ' AND ');
}

/** The oldest come first. */
export async function readDifferences(control: Control, id: string, filter: DifferenceFilter, limit: number) {
  const rows = await control.select(DIFFERENCES, matching(id, filter), { order: 'difference_id', limit });
  return rows.map(
    (row): Difference => ({
      id: row.difference_id!,
      subscription: row.subname!,
      kind: row.kind as DifferenceKind,
      status: row.status as DifferenceStatus,
      copies: Number(row.copies),
      key: rowFromJson(row.row_key)!,
      source: rowFromJson(row.source_row),
      target: rowFromJson(row.target_row),
      error: row.error_text ?? null,
    }),
  );
}

export async function readSizes(control: Control, id: string, filter: DifferenceFilter, limit: number) {
  const columns = 'difference_id, row_size';
  const rows = await control.select(DIFFERENCES, matching(id, filter), { columns, order: 'difference_id', limit });
  return rows.map((row) => Number(row.row_size));
}

export function deleteDifferences(control: Control, ids: string[]): Promise<number> {
  return control.delete(DIFFERENCES, sql`difference_id IN (${join(ids)})`);
}

export async function countDifferences(control: Control, id: string) {
  const groups = await control.session.query(sql`
    SELECT subname, kind, status, SUM(copies) AS total FROM ${control.name(DIFFERENCES)}
     WHERE job_id = ${id} GROUP BY subname, kind, status`);
  return groups.map((row) => ({
    subscription: row.subname!,
    kind: row.kind as DifferenceKind,
    status: row.status as DifferenceStatus,
    count: Number(row.total),
  }));
}
