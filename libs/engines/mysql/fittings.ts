import sql, { raw } from 'sql-template-tag';
import type { Table, TableName } from '../../model/table.ts';
import {
  type ColumnDefault,
  type Counter,
  type Fittings,
  groupForeignKeys,
  type NamedObject,
  portableDefault,
  type ReferentialAction,
} from '../cutover.ts';
import type { SqlSession } from '../engine.ts';
import { showCreateTable } from './blueprint.ts';
import type { MyColumn, MyTable } from './catalog.ts';
import { qualified, quote } from './dialect.ts';

const PIECE = /'(?:[^'\\]|\\.)*'|`[^`]*`|\/\*.*?\*\/|./gs;
const SEQUENCE_CALL = /nextval\(`((?:[^`]|``)*)`\.`((?:[^`]|``)*)`\)/g;
const ESCAPES: Record<string, string> = { n: '\n', r: '\r', 0: '\0', Z: '\x1a', "'": "''" };
const BITS: Record<string, bigint> = { tinyint: 8n, smallint: 16n, mediumint: 24n, int: 32n };

const unquote = (name: string) => name.replaceAll('``', '`');

/** Splits a line of SHOW CREATE TABLE at the blanks that are outside quotes and brackets. */
function wordsOf(line: string): string[] {
  const words = [''];
  let depth = 0;
  for (const [piece] of line.matchAll(PIECE)) {
    depth += piece === '(' ? 1 : piece === ')' ? -1 : 0;
    if (piece === ' ' && depth === 0) words.push('');
    else words[words.length - 1] += piece;
  }
  return words;
}

/** The catalog's own tables give defaults differently on each server, and MySQL's cache the counter for a day. */
export async function showTable(session: SqlSession, table: TableName) {
  const { lines, options } = await showCreateTable(session, table);
  const split = lines.map(wordsOf);
  return { lines: split, options, column: (name: string) => split.find(([first]) => first === quote(name))! };
}

/** MariaDB's. */
export async function readSequence(session: SqlSession, name: TableName): Promise<Counter> {
  const [row] = await session.query(raw(`SELECT * FROM ${qualified(name)}`));
  const { increment, minimum_value: min, maximum_value: max, cache_size: cache } = row!;
  // An increment of 0 stands for the server's auto_increment_increment.
  const step = BigInt(increment!) || 1n;
  const cycles = row!.cycle_option === '1';
  return {
    kind: 'sequence',
    name,
    next: BigInt(row!.next_not_cached_value!),
    isCached: Number(cache) > 1,
    step,
    limit: BigInt(step > 0n ? max! : min!),
    cycles,
    isOwned: false,
    options: `INCREMENT BY ${increment} MINVALUE ${min} MAXVALUE ${max} CACHE ${cache}${cycles ? ' CYCLE' : ''}`,
  };
}

function autoIncrement({ schema, name }: Table, { dataType, declared }: MyColumn, options: string): Counter {
  const bits = (BITS[dataType] ?? 64n) - (declared.includes('unsigned') ? 0n : 1n);
  const next = BigInt(/^\S+ AUTO_INCREMENT=(\d+)/.exec(options)?.[1] ?? 1);
  const limit = 2n ** bits - 1n;
  return { kind: 'identity', name: { schema, name }, next, step: 1n, limit, cycles: false, isOwned: true, options: '' };
}

function portable(expression: string): ColumnDefault['portable'] {
  if (/^b'[01]'$/.test(expression)) return { constant: expression[2]! };
  return portableDefault(
    expression.replace(/^\(_\w+(?=')/, '(').replace(/\\(.)/gs, (_escape, letter) => ESCAPES[letter] ?? letter),
  );
}

export async function readFittings(session: SqlSession, table: Table): Promise<Fittings> {
  const shown = await showTable(session, table);
  const attached = await session.query<NamedObject>(sql`
    SELECT 'trigger' AS kind, trigger_name AS name FROM information_schema.triggers
     WHERE event_object_schema = ${table.schema} AND event_object_table = ${table.name} ORDER BY 2`);
  const found: Fittings = { defaults: [], counters: [], checks: [], foreignKeys: [], attached };
  for (const own of (table as MyTable).columns) {
    const { name: column } = own;
    const words = shown.column(column);
    const after = (word: string) => (words.includes(word) ? words[words.indexOf(word) + 1] : undefined);
    const [expression = 'NULL', check] = [after('DEFAULT'), after('CHECK')];
    if (expression !== 'NULL') found.defaults.push({ column, expression, portable: portable(expression) });
    if (check && own.kind !== 'json') found.checks.push({ definition: `CHECK ${check}` });
    if (own.stampsItself) attached.push({ kind: 'ON UPDATE clause of', name: column });
    if (own.autoIncrement)
      found.counters.push({ column, counter: autoIncrement(table, own, shown.options), isDirect: true });
    for (const [call, schema, name] of expression.startsWith("'") ? [] : expression.matchAll(SEQUENCE_CALL)) {
      const counter = await readSequence(session, { schema: unquote(schema!), name: unquote(name!) });
      found.counters.push({ column, counter, isDirect: call === expression });
    }
  }
  for (const [first, name, ...rest] of shown.lines) {
    if (first === 'CONSTRAINT' && rest[0] === 'CHECK')
      found.checks.push({ name: unquote(name!.slice(1, -1)), definition: rest.join(' ') });
  }
  return { ...found, foreignKeys: await readForeignKeys(session, table, shown.lines) };
}

/** The actions come from the table's text, since MariaDB hides them in its catalog from one who may only read. */
export async function readForeignKeys(session: SqlSession, { schema, name }: TableName, lines: string[][]) {
  const rows = await session.query(sql`
    SELECT constraint_name, column_name, referenced_table_schema, referenced_table_name, referenced_column_name
      FROM information_schema.key_column_usage
     WHERE table_schema = ${schema} AND table_name = ${name} AND referenced_table_name IS NOT NULL
     ORDER BY constraint_name, ordinal_position`);
  return groupForeignKeys(
    rows.map((row) => {
      const words = lines.find(([, own, kind]) => own === quote(row.constraint_name!) && kind === 'FOREIGN') ?? [];
      const rules = words.filter((word) => /^[A-Z]+$/.test(word)).join(' ');
      const action = (event: string) =>
        (new RegExp(`ON ${event} (CASCADE|SET NULL)`).exec(rules)?.[1] ?? 'NO ACTION') as ReferentialAction;
      return {
        id: row.constraint_name!,
        name: row.constraint_name!,
        column: row.column_name!,
        parent: { schema: row.referenced_table_schema!, name: row.referenced_table_name! },
        parentColumn: row.referenced_column_name!,
        onDelete: action('DELETE'),
        onUpdate: action('UPDATE'),
      };
    }),
  );
}
