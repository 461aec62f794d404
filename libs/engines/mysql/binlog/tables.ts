import { isDeepStrictEqual } from 'node:util';
import { formatTableName, isLogged, loggedColumns, type TableName } from '../../../model/table.ts';
import type { Relation } from '../../source.ts';
import type { MyDatabase } from '../database.ts';
import { columnType } from '../types.ts';
import { type CellReader, cellOf } from './cells.ts';
import { Charsets } from './charsets.ts';
import { HEADER_BYTES, Undecodable } from './events.ts';
import { readColumns, readTableName, tableNumber } from './table-map.ts';

export interface LoggedCell {
  read: CellReader;
  /** It is the server's own, or computed and only sometimes logged. The relation does not have it, and a row need not. */
  isHidden: boolean;
}

/** How to read one table's rows. */
export interface RowLayout {
  relation: Relation;
  cells: LoggedCell[];
}

export interface LoggedTable {
  id: string;
  /** Its table map, past the header. */
  map: Buffer;
  /** Or why its rows cannot be read. Undefined until they are wanted. */
  layout?: RowLayout | string;
}

/** The hashes behind MariaDB's long unique keys, and the values behind MySQL's indexes on expressions. */
const HIDDEN_NAME = /^(DB_ROW_HASH_\d+$|!hidden!)/;
/** A server gives a table a new number each time that it opens it. */
const MOST_NUMBERS = 10_000;

/** The tables that the log has described. Each row is read with the columns that its table had then. */
export class LoggedTables {
  readonly charsets: Charsets;
  private readonly byNumber = new Map<number, LoggedTable>();
  private readonly relations = new Map<string, Relation>();

  constructor(private readonly db: MyDatabase) {
    this.charsets = new Charsets(db);
  }

  /** Between transactions. */
  tidy(): void {
    if (this.byNumber.size > MOST_NUMBERS) this.byNumber.clear();
  }

  map(event: Buffer): LoggedTable {
    const number = tableNumber(event);
    const known = this.byNumber.get(number);
    if (known && event.compare(known.map, 0, known.map.length, HEADER_BYTES) === 0) return known;
    const table = { id: formatTableName(readTableName(event).name), map: Buffer.from(event.subarray(HEADER_BYTES)) };
    this.byNumber.set(number, table);
    return table;
  }

  ofRows(event: Buffer): LoggedTable | undefined {
    return this.byNumber.get(tableNumber(event));
  }

  async learn(table: LoggedTable, event: Buffer): Promise<void> {
    const { name, cursor } = readTableName(event);
    try {
      const columns = readColumns(cursor, this.db.flavour === 'mariadb');
      const [today] = this.db.flavour === 'mariadb' ? await this.db.describe([name]) : [];
      const cells = [];
      for (const column of columns) {
        const charset = column.collation === undefined ? undefined : await this.charsets.ofCollation(column.collation);
        const own = today?.columns.find(({ name }) => name === column.name);
        const isHidden = HIDDEN_NAME.test(column.name) || (own !== undefined && !isLogged(own));
        cells.push({ name: column.name, isHidden, ...cellOf(column, charset, own?.type) });
      }
      const shown = cells.filter(({ isHidden }) => !isHidden);
      const relation = this.same({
        ids: [table.id],
        columns: shown.map((cell) => ({ name: cell.name, identity: true, ...columnType(cell.facts) })),
      });
      table.layout = { relation, cells };
    } catch (error) {
      if (!(error instanceof Undecodable)) throw error;
      table.layout = error.message;
    }
  }

  /** For a TRUNCATE, which the log gives only a name. Undefined if the table has gone since. */
  async relationOf(name: TableName): Promise<Relation | undefined> {
    const known = this.relations.get(formatTableName(name));
    if (known) return known;
    const [table] = await this.db.describe([name]);
    return table && { ids: [table.id], columns: loggedColumns(table).map((column) => ({ ...column, identity: true })) };
  }

  /** Keeping the object keeps what is cached under it. */
  private same(relation: Relation): Relation {
    const id = relation.ids[0]!;
    if (!isDeepStrictEqual(relation, this.relations.get(id))) this.relations.set(id, relation);
    return this.relations.get(id)!;
  }
}
