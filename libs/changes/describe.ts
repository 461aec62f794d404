import type { NewException } from '../control/exceptions.ts';
import { OPERATION_NAMES, type RowValues } from '../model/change.ts';
import { formatPosition } from '../model/position.ts';
import { isoMicros } from '../model/time.ts';
import type { ChangeRecord } from '../wire/record-reader.ts';
import { ImageReader } from '../wire/row-images.ts';

const PREVIEW_CHANGES = 50;
const PREVIEW_CHARACTERS = 200;

const reader = new ImageReader();

const operationOf = ({ shape, operation }: ChangeRecord) =>
  shape.note?.kind === 'end' ? 'COMMIT' : OPERATION_NAMES[operation];

function rowsOf({ start, end, shape }: ChangeRecord, bytes: Buffer) {
  reader.read(bytes, start, end, shape);
  return reader.values(bytes, shape);
}

/** The part of an exception that comes from the change itself. */
export function describeChange(
  record: ChangeRecord,
  bytes: Buffer,
): Omit<NewException, 'reason' | 'summary' | 'status'> {
  const { position, commitTime, id } = record.transaction;
  const operation = operationOf(record);
  return {
    position,
    commitTime,
    transactionId: id,
    subscription: record.shape.subscription,
    operation,
    ...rowsOf(record, bytes),
  };
}

export interface TransactionPreview {
  position: string;
  commitTime: string;
  /** How many changes it has, of which `changes` may show only the first. */
  rows: number;
  changes: { table: string; operation: string; before: RowValues | null; after: RowValues | null }[];
}

/** The first transactions among the changes, cut down to what a person would read. */
export function previewTransactions(changes: ChangeRecord[], bytes: Buffer, limit: number): TransactionPreview[] {
  const previews = new Map<bigint, TransactionPreview>();
  for (const record of changes) {
    const { position, commitTime } = record.transaction;
    let preview = previews.get(position);
    if (!preview) {
      if (previews.size >= limit) break;
      preview = { position: formatPosition(position), commitTime: isoMicros(commitTime), rows: 0, changes: [] };
      previews.set(position, preview);
    }
    if (preview.rows++ >= PREVIEW_CHANGES) continue;
    const { before, after } = rowsOf(record, bytes);
    const operation = operationOf(record);
    preview.changes.push({
      table: record.shape.subscription,
      operation,
      before: shorten(before),
      after: shorten(after),
    });
  }
  return [...previews.values()];
}

export function shorten(row: RowValues | null): RowValues | null {
  // A cut through a surrogate pair would leave text that is not valid JSON for the database.
  const cut = (value: string) => `${value.slice(0, PREVIEW_CHARACTERS).replace(/[\ud800-\udbff]$/, '')}…`;
  return (
    row &&
    Object.fromEntries(
      Object.entries(row).map(([name, value]) => [
        name,
        value && value.length > PREVIEW_CHARACTERS ? cut(value) : value,
      ]),
    )
  );
}
