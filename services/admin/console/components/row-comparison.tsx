import { Table } from './table.tsx';
import { Value } from './value.tsx';

type Row = Record<string, string | null>;

interface Props {
  /** A row that is null is said to be missing. */
  rows: Record<string, Row | null>;
  /** The headings of the two rows whose differences are marked. */
  compare: [string, string];
}

/** Versions of one row, side by side. */
export function RowComparison({ rows, compare }: Props) {
  const names = [...new Set(Object.values(rows).flatMap((row) => Object.keys(row ?? {})))];
  const valueIn = (row: Row | null | undefined, name: string) =>
    row && Object.hasOwn(row, name) ? row[name] : undefined;
  const differs = (name: string) => {
    const [one, other] = compare.map((head) => valueIn(rows[head], name));
    return one !== undefined && other !== undefined && one !== other;
  };
  const cell = (head: string, name: string) => {
    if (!rows[head]) return <span class="no-value">no row</span>;
    const value = <Value of={valueIn(rows[head], name)} />;
    return compare.includes(head) && differs(name) ? <mark>{value}</mark> : value;
  };
  return (
    <div class="comparison">
      <Table
        rows={names}
        keyOf={(name) => name}
        columns={[
          { head: 'Column', cell: (name) => name },
          ...Object.keys(rows).map((head) => ({ head, cell: (name: string) => cell(head, name) })),
        ]}
      />
    </div>
  );
}
