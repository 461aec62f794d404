import { adaptDefinition, OraError } from './adapt.ts';
import type { StandInTable } from './dictionary.ts';
import { bare } from './redo.ts';
import type { Session } from './session.ts';

const NAME = String.raw`("[^"]+"|[\w$#]+)`;
const ON_TABLE = new RegExp(String.raw`^(CREATE|ALTER|DROP|TRUNCATE) TABLE (?:${NAME}\.)?${NAME}\s*(.*)$`, 'is');
const unquoted = (name: string) => (name.startsWith('"') ? name.slice(1, -1) : name.toUpperCase());

/** Runs DDL, which commits what came before it and is a transaction of its own in the redo. */
export async function define(session: Session, sql: string) {
  const { server, h2 } = session;
  const { dictionary } = server;
  await session.commit();
  const [, given, schema = `"${server.user}"`, name, rest] = ON_TABLE.exec(sql) ?? [];
  const verb = given?.toUpperCase();
  const [, userVerb, user] = /^(CREATE|DROP) USER ("[^"]+")/.exec(sql) ?? [];
  const isBusy = (table: StandInTable) =>
    [...server.sessions].some(({ transaction }) => transaction?.changes.some((change) => change.table === table));

  const table = await server.inTurn(async () => {
    let table = verb && dictionary.find(unquoted(schema), unquoted(name));
    if (verb && verb !== 'CREATE' && !table) throw new OraError(942, 'table or view does not exist');
    if (table && verb !== 'CREATE' && isBusy(table)) throw new OraError(54, 'resource busy');
    dictionary.isStale = true;
    const [, logging] = /^(ADD|DROP) SUPPLEMENTAL LOG DATA \(ALL\) COLUMNS$/i.exec(rest) ?? [];
    if (logging) {
      if (table.logsWholeRows === (logging === 'ADD'))
        throw new OraError(table.logsWholeRows ? 32588 : 32587, 'supplemental logging');
      table.logsWholeRows = logging === 'ADD';
    } else if (/^(NO)?LOGGING$/.test(rest)) table.noLogging = rest !== 'LOGGING';
    else if (user) await h2.execute(`${userVerb} SCHEMA ${user}`);
    else for (const statement of adaptDefinition(sql)) await h2.execute(statement);

    if (verb === 'CREATE') table = await dictionary.add(unquoted(schema), unquoted(name));
    if (verb === 'DROP') dictionary.tables.delete(table.id);
    const [, renamed] = /^RENAME TO (.*)/i.exec(rest) ?? [];
    if (renamed) table.name = unquoted(renamed);
    else if (verb === 'TRUNCATE') table.history = [];
    else if (verb === 'CREATE' || (verb === 'ALTER' && !/LOG/.test(rest))) await takeStock(session, table);
    if (table) table.alteredAt = server.redo.advance();
    return table;
  });
  session.begin();
  session.log({ table, text: bare(5, `${sql};`) });
  await session.commit();
  return { count: 0 };
}

/** After a change of layout, the table's history starts from the rows that it has. */
async function takeStock({ server, h2 }: Session, table: StandInTable): Promise<void> {
  await server.dictionary.readColumns(table);
  const column = table.columns[0].column;
  // The trigger reports them in the form that it reports changes in.
  await h2.execute('CALL TAKE_CHANGES()');
  if ((await h2.execute(`SELECT 1 FROM "${table.schema}"."${table.name}" WHERE ROWNUM = 1`)).count > 0)
    await h2.execute(`UPDATE "${table.schema}"."${table.name}" SET "${column}" = "${column}"`);
  const [[changes]] = (await h2.execute('CALL TAKE_CHANGES()')).rows;
  await h2.execute('ROLLBACK');
  table.history = JSON.parse(changes).map(([, , after]) => ({ scn: 0n, before: null, after }));
}
