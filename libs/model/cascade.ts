export type CascadeAction = 'CASCADE' | 'SET NULL';

/** A foreign key that changes its own rows. A log reader names the tables by their ids, and a shape by subscription. */
export interface Cascade {
  parent: string;
  references: string[];
  child: string;
  columns: string[];
  onDelete?: CascadeAction;
  onUpdate?: CascadeAction;
}

/** What becomes of the rows whose foreign key is `from`. With no `to`, they are deleted. */
export interface Move {
  from: (string | null)[];
  to?: (string | null)[];
}

/** What the foreign key does when its parent's values move so, if anything. */
export function carriedOn({ onDelete, onUpdate }: Cascade, { from, to }: Move): Move | undefined {
  const action = to ? onUpdate : onDelete;
  if (!action || from.includes(null) || to?.every((value, i) => value === from[i])) return undefined;
  return { from, to: action === 'SET NULL' ? from.map(() => null) : to };
}

/** The foreign keys through which a change to the table acts on others, however far. */
export function cascadesBelow(table: string, all: Cascade[]): Cascade[] {
  const reached = new Set([table]);
  for (const parent of reached) for (const rule of all) if (rule.parent === parent) reached.add(rule.child);
  return all.filter(({ parent }) => reached.has(parent));
}
