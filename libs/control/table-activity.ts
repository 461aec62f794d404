import { type Control, NOW } from './control.ts';

export const TABLE_MONITOR = 'qrelay_tablemon';

/** Stands for all the tables of an interval but the busiest. */
export const OTHER_TABLES = '(others)';
/** Thousands of busy tables would otherwise make the history larger than the data. */
const TABLES_PER_INTERVAL = 50;

const COLUMNS = {
  INSERT: 'rows_inserted',
  UPDATE: 'rows_updated',
  DELETE: 'rows_deleted',
  TRUNCATE: 'truncates',
} as const;

const noCounts = () => ({ rows_inserted: 0, rows_updated: 0, rows_deleted: 0, truncates: 0 });
type Counts = ReturnType<typeof noCounts>;

const total = (counts: Counts) => counts.rows_inserted + counts.rows_updated + counts.rows_deleted + counts.truncates;

/** One interval's changes, by subscription and operation. */
export class TableActivity {
  private readonly tables = new Map<string, Counts>();

  add(subscription: string, operation: string, count: number): void {
    const counts = this.tables.get(subscription) ?? noCounts();
    this.tables.set(subscription, counts);
    counts[COLUMNS[operation as keyof typeof COLUMNS]] += count;
  }

  store(control: Control, queue: string): Promise<void> {
    const tables = [...this.tables].sort(([, a], [, b]) => total(b) - total(a));
    const others = noCounts();
    for (const [, counts] of tables.splice(TABLES_PER_INTERVAL)) {
      for (const column of Object.values(COLUMNS)) others[column] += counts[column];
    }
    if (total(others) > 0) tables.push([OTHER_TABLES, others]);
    return control.insert(
      TABLE_MONITOR,
      tables.map(([subname, counts]) => ({ monitor_time: NOW, recvq: queue, subname, ...counts })),
    );
  }
}
