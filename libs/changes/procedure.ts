import { fault } from '../engines/engine.ts';
import type { RowWriter } from '../engines/target.ts';
import type { Value } from '../expressions/expression.ts';
import { NO_IMAGE } from '../model/batch.ts';
import { formatPosition } from '../model/position.ts';
import type { ColumnType } from '../model/table.ts';
import { isoMicros } from '../model/time.ts';
import { TEXT } from '../reshape/output.ts';
import { UNSENT, valueAt } from '../wire/row-images.ts';
import type { Change } from './change.ts';
import type { Images } from './images.ts';

// IBM's codes.
const CALL_CODES = { insert: 16, update: 32, delete: 64, move: 128 };
export const NOT_FOUND = 100;
export const DUPLICATE = -803;

const POSITION: ColumnType = { type: 'binary', kind: 'binary', size: 16 };
const TIME: ColumnType = { type: 'timestamp', kind: 'timestamp', scale: 6 };

/** Gives four leading parameters, then each column, and for a key column its old value first. Returns 0, or the code of a conflict. */
export async function callProcedure(
  writer: RowWriter,
  change: Change,
  images: Images,
  as = change.kind,
): Promise<number> {
  const { target, key, values, newKey, record } = change;
  const moves = as === 'update' && newKey !== NO_IMAGE;
  const code = CALL_CODES[moves ? 'move' : (as as 'insert' | 'update' | 'delete')];
  const isKey = (i: number) => target.isKey[i] || target.key.length === 0;
  const cells = target.columns.flatMap((column, i) => {
    const hasOld = moves || as === 'delete' || (as === 'update' && target.key.length === 0);
    const after = [column, values === NO_IMAGE ? UNSENT : images.cells[values + i]!] as const;
    return isKey(i) ? [[column, hasOld ? images.cells[key + i]! : UNSENT] as const, after] : [after];
  });
  const { position, commitTime } = record.transaction;
  const returned = await writer.dialect.routines.call(writer, target.table, code, [
    [TEXT, cells.map(([, cell]) => (cell === UNSENT ? '1' : '0')).join('')],
    [POSITION, `\\x${formatPosition(position)}`],
    [TIME, isoMicros(commitTime).replace('T', ' ').slice(0, -1)],
    ...cells.map(([column, cell]): [ColumnType, Value] => [column, valueAt(images.bytes, cell)]),
  ]);
  if (returned === NOT_FOUND || returned === DUPLICATE) return returned;
  if (returned === 0 || returned === code) return 0;
  throw fault('38000', `the procedure returned the code ${returned}`);
}
