import type { RowValues } from '../model/change.ts';

// PostgreSQL's JSON cannot hold NUL, which other engines' text can. Such a value is stored as the list of its parts.

export function rowToJson(row?: RowValues | null): string | null {
  if (!row) return null;
  return JSON.stringify(row, (_, value) =>
    typeof value === 'string' && value.includes('\0') ? value.split('\0') : value,
  );
}

export function rowFromJson(json?: string | null): RowValues | null {
  return JSON.parse(json ?? 'null', (_, value) => (Array.isArray(value) ? value.join('\0') : value));
}
