import sql from 'sql-template-tag';
import type { Column, Table, TableName } from '../../model/table.ts';
import {
  type Counter,
  type Cutover,
  countIfAllowed,
  type NamedObject,
  type NewCounter,
  type Place,
  sequenceOptions,
} from '../cutover.ts';
import type { SqlSession } from '../engine.ts';
import type { MyColumn, MyTable } from './catalog.ts';
import { qualified } from './dialect.ts';
import { readFittings, readSequence, showTable } from './fittings.ts';

const ACTIONS: Cutover['actions']['onDelete'] = ['CASCADE', 'SET NULL'];
const NEEDS_BRACKETS = /text|blob|json/;

function createSequence(name: TableName, counter: NewCounter): string[] {
  return [`CREATE SEQUENCE ${qualified(name)} START WITH ${counter.next} ${sequenceOptions(counter)}`];
}

export class MyCutover implements Cutover {
  readonly distinctNulls = true;
  readonly actions = { onDelete: ACTIONS, onUpdate: ACTIONS };
  readonly sequences: Cutover['sequences'];

  constructor(private readonly db: SqlSession) {
    if (db.dialect.engine !== 'mariadb') return;
    this.sequences = {
      list: (schema) => this.listSequences(schema),
      create: createSequence,
      redirect: (expression, from, to) => expression.replaceAll(qualified(from), () => qualified(to)),
    };
  }

  fittings(table: Table) {
    return readFittings(this.db, table);
  }

  objects(schema: string): Promise<NamedObject[]> {
    return this.db.query<NamedObject>(sql`
      SELECT 'view' AS kind, table_name AS name FROM information_schema.tables WHERE table_schema = ${schema} AND table_type = 'VIEW'
      UNION ALL SELECT LOWER(routine_type), routine_name FROM information_schema.routines WHERE routine_schema = ${schema}
      UNION ALL SELECT 'event', event_name FROM information_schema.events WHERE event_schema = ${schema} ORDER BY 1, 2`);
  }

  /** InnoDB does not say which tables they wrote. Those that are busy will show in the log, so only the slow ones count. */
  openWrites(): Promise<number | undefined> {
    return countIfAllowed(
      this.db,
      sql`SELECT COUNT(*) AS total FROM information_schema.innodb_trx
           WHERE trx_rows_modified > 0 AND trx_mysql_thread_id NOT IN (
             SELECT id FROM information_schema.processlist WHERE time < 1)`,
    );
  }

  canIndex(column: Column): boolean {
    return !NEEDS_BRACKETS.test((column as MyColumn).dataType);
  }

  now({ kind, scale }: Column): string {
    return kind === 'date' ? '(CURDATE())' : kind === 'time' ? '(CURTIME())' : `CURRENT_TIMESTAMP(${scale ?? 0})`;
  }

  setDefault(place: Place, expression: string): Promise<string[]> {
    const isBare = expression.startsWith("'") && NEEDS_BRACKETS.test((place.column as MyColumn).dataType);
    return this.modify(place, `DEFAULT ${isBare ? `(${expression})` : expression}`);
  }

  /** A table has one such column, which counts upwards and leads an index. */
  async addCounter(place: Place, { next, step }: NewCounter): Promise<string[] | undefined> {
    const [table, column] = [place.table as MyTable, place.column];
    const leads = table.indexes.find(({ columns }) => columns[0] === column.name);
    const isMainKey = table.uniqueKeys[0]?.columns[0] === column.name;
    const isTaken = table.columns.some(({ autoIncrement }) => autoIncrement);
    if (column.kind === 'integer' && !column.nullable && step > 0n && leads && isMainKey && !isTaken)
      return this.modify(place, 'AUTO_INCREMENT', `, AUTO_INCREMENT = ${next}`);
    if (!this.sequences) return undefined;
    const name = { schema: table.schema, name: `${table.name}_${column.name}_seq` };
    return [...createSequence(name, { next, step }), ...(await this.setDefault(place, `nextval(${qualified(name)})`))];
  }

  advance({ kind, name }: Counter, next: bigint): string[] {
    if (kind === 'sequence') return [`ALTER SEQUENCE ${qualified(name)} RESTART WITH ${next}`];
    return [`ALTER TABLE ${qualified(name)} AUTO_INCREMENT = ${next}`];
  }

  /** MODIFY drops whatever of the column it does not repeat. */
  private async modify({ table, column }: Place, addition: string, more = ''): Promise<string[]> {
    const words = (await showTable(this.db, table)).column(column.name);
    if (words.includes('DEFAULT')) words.splice(words.indexOf('DEFAULT'), 2);
    words.splice(words.includes('CHECK') ? words.indexOf('CHECK') : words.length, 0, addition);
    return [`ALTER TABLE ${qualified(table)} MODIFY ${words.join(' ')}${more}`];
  }

  private async listSequences(schema: string): Promise<Counter[]> {
    const rows = await this.db.query(sql`
      SELECT table_name FROM information_schema.tables WHERE table_schema = ${schema} AND table_type = 'SEQUENCE' ORDER BY 1`);
    return Promise.all(rows.map((row) => readSequence(this.db, { schema, name: row.table_name! })));
  }
}
