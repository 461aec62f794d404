import { OraError } from './adapt.ts';
import { insertAll, type StandInTable } from './dictionary.ts';
import type { OracleStandIn } from './server.ts';

const AS_OF = /"([^"]+)"\."([^"]+)" AS OF SCN (\d+)/g;

/** Replaces each table that is read AS OF an SCN with a copy, made by replaying its commits up to there. */
export async function flashback(server: OracleStandIn, sql: string): Promise<string> {
  let replaced = sql;
  for (const [clause, schema, name, scn] of sql.matchAll(AS_OF)) {
    const table = server.dictionary.find(schema, name);
    if (!table) throw new OraError(942, 'table or view does not exist');
    if (BigInt(scn) < server.oldestUndo) throw new OraError(1555, 'snapshot too old');
    if (BigInt(scn) <= table.alteredAt) throw new OraError(1466, 'unable to read data - table definition has changed');
    replaced = replaced.replace(clause, await server.inTurn(() => copyOf(server, table, BigInt(scn))));
  }
  return replaced;
}

async function copyOf({ h2, copies }: OracleStandIn, table: StandInTable, scn: bigint): Promise<string> {
  const history = table.history.filter((change) => change.scn <= scn);
  const copy = `flashback.t_${table.id}_${table.alteredAt}_${history.length}`;
  if (copies.has(copy)) return copy;
  const counts = new Map<string, number>();
  for (const { before, after } of history) {
    if (before) counts.set(JSON.stringify(before), counts.get(JSON.stringify(before)) - 1);
    if (after) counts.set(JSON.stringify(after), (counts.get(JSON.stringify(after)) ?? 0) + 1);
  }
  const toParameter = (value: string | null, i: number) =>
    value !== null && table.columns[i].h2.includes('BINARY') ? Buffer.from(value, 'hex') : value;
  const rows = [...counts].flatMap(([row, count]) => Array(count).fill(JSON.parse(row).map(toParameter)));
  await h2.execute(`CREATE TABLE ${copy} (${table.columns.map(({ column, h2: type }) => `"${column}" ${type}`)})`);
  await insertAll(h2, copy, rows);
  copies.add(copy);
  return copy;
}
