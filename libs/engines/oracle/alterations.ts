import type { Alterations } from '../alterations.ts';
import { literal, qualified } from './dialect.ts';
import { quote } from './quote.ts';
import { TIMESTAMP_MASK, toOracleMoment, ZONED_MASK } from './values.ts';

const MOMENT = /^\d{4}-\d\d-\d\d( [\d:.]+)?(\+00)?$/;
/** The longest literal, at four bytes to a character. */
const MOST_CHARACTERS = 1000;

export const oracleAlterations: Partial<Alterations> = {
  constant(text, { kind }) {
    if (kind === 'boolean') return text === 't' ? '1' : '0';
    if (/^(integer|decimal|float)$/.test(kind)) return /^[-+.\de]+$/.test(text) ? text : undefined;
    if (kind === 'date' || kind === 'timestamp' || kind === 'timestamptz') {
      if (!MOMENT.test(text)) return undefined;
      return kind === 'timestamptz'
        ? `TO_TIMESTAMP_TZ('${toOracleMoment(text)} +00:00', '${ZONED_MASK}')`
        : `TO_TIMESTAMP('${toOracleMoment(text)}', '${TIMESTAMP_MASK}')`;
    }
    // An empty one would be NULL.
    if (text === '' || text.length > MOST_CHARACTERS) return undefined;
    if (kind === 'binary') return /^\\x[0-9a-f]+$/.test(text) ? `HEXTORAW('${text.slice(2)}')` : undefined;
    return literal(text);
  },
  dropDefault: (table, column) => `ALTER TABLE ${qualified(table)} MODIFY ${column} DEFAULT NULL`,
  allowNull: (table, { name }) => [`ALTER TABLE ${qualified(table)} MODIFY ${quote(name)} NULL`],
};
