import type { ComponentChildren } from 'preact';

export interface Column<Row> {
  head: string;
  /** `wide` takes the spare room and wraps. The heading of `actions` is only for screen readers. */
  kind?: 'number' | 'wide' | 'actions';
  cell(row: Row): ComponentChildren;
}

interface Props<Row> {
  columns: (Column<Row> | false)[];
  rows: Row[];
  keyOf?(row: Row): string;
  isCurrent?(row: Row): boolean;
  /** Shown in place of a table with no rows. */
  empty?: ComponentChildren;
}

export function Table<Row>({ columns, rows, keyOf, isCurrent, empty }: Props<Row>) {
  if (rows.length === 0) return <>{empty}</>;
  const shown = columns.filter((column) => column !== false);
  return (
    <div class="scroller">
      <table>
        <thead>
          <tr>
            {shown.map(({ head, kind }) => (
              <th key={head} scope="col" class={kind}>
                <span>{head}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, i) => (
            <tr key={keyOf?.(row) ?? i} aria-current={isCurrent?.(row)}>
              {shown.map(({ head, kind, cell }) => (
                <td key={head} class={kind}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
