import type { Alterations } from '../alterations.ts';
import { qualified, quote, reorganize } from './dialect.ts';

export const db2Alterations: Partial<Alterations> = {
  afterDrop: (table) => [reorganize(table)],
  allowNull: (table, { name }) => [
    `ALTER TABLE ${qualified(table)} ALTER COLUMN ${quote(name)} DROP NOT NULL`,
    reorganize(table),
  ],
};
