export const INSERT = 0x49;
export const UPDATE = 0x55;
export const DELETE = 0x44;
export const TRUNCATE = 0x54;
export type Operation = typeof INSERT | typeof UPDATE | typeof DELETE | typeof TRUNCATE;

export const OPERATION_NAMES: Record<Operation, string> = {
  [INSERT]: 'INSERT',
  [UPDATE]: 'UPDATE',
  [DELETE]: 'DELETE',
  [TRUNCATE]: 'TRUNCATE',
};

/** A row for people and for the exceptions table. A column that was not sent is absent. */
export type RowValues = Record<string, string | null>;
