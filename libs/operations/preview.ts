import { Readable } from 'node:stream';
import { databaseOf, type QueueMapConfig } from '../config/config.ts';
import type { SubscriptionRule } from '../config/schema.ts';
import type { Connections } from '../control/connections.ts';
import { readExpected } from '../diff/expected-rows.ts';
import { type Row, TablePair } from '../diff/table-pair.ts';
import { isRefusal } from '../engines/engine.ts';
import { parseLine } from '../engines/lines.ts';
import { connectWriter } from '../engines/registry.ts';
import type { SnapshotReader } from '../engines/snapshot.ts';
import type { RowWriter } from '../engines/target.ts';
import { UsageError } from '../model/errors.ts';
import { CONSOLE_OWNER } from '../model/owners.ts';
import { formatTableName, keyOf } from '../model/table.ts';
import { surroundingsOf } from '../reshape/mapped-columns.ts';
import { byColumn } from '../reshape/output.ts';
import { type ReshapedTable, reshapeTable } from '../reshape/reshaped-table.ts';
import { openToolbox } from '../reshape/toolbox.ts';
import { Plan } from '../setup/plan.ts';
import { reshapeTables } from '../setup/reshaped-tables.ts';
import { surveyMap, surveySource } from '../setup/survey.ts';
import { requireWithinLimits } from './console-limits.ts';
import { sampleLines } from './sample-rows.ts';

const UNSTARTED = { state: 'loading', stateInfo: null, loadPosition: null, owesLoad: true } as const;

/** What a load would make of the table's first rows. It writes nothing. */
export async function previewRule(connections: Connections, map: QueueMapConfig, rule: SubscriptionRule, most: number) {
  const pair = await pairOf(connections, map, rule);
  const lines = await sampleLines((await connections.control(map.source)).session, pair.source, most);
  const shown = plainColumns(pair.reshaped!);
  const writer =
    pair.subscription.reshaping.lookUps && (await connectWriter(databaseOf(connections.config, map.target).url(), {}));
  try {
    const rows: ({ values: Row } & Awaited<ReturnType<typeof outcomeOf>>)[] = [];
    for (const line of lines) {
      const values = parseLine(line);
      rows.push({ values: shown.map(({ from }) => values[from!] ?? null), ...(await outcomeOf(pair, line, writer)) });
    }
    const sent = lines.filter((_, i) => rows[i]!.outcome === 'sent');
    return {
      source: { columns: shown.map(({ name }) => name), rows },
      target: {
        table: formatTableName(pair.subscription.target),
        columns: pair.sourceColumns.map(({ name, type }) => ({ name, type })),
        rows: await expectedOf(pair, sent, writer),
      },
    };
  } finally {
    await writer?.close();
  }
}

/** The rule, checked as `setup` checks it. */
async function pairOf(connections: Connections, map: QueueMapConfig, rule: SubscriptionRule): Promise<TablePair> {
  const { config } = connections;
  await requireWithinLimits(connections, map, [rule]);
  const plan = new Plan();
  const options = { define: { map: map.name, owner: CONSOLE_OWNER, rules: [rule] } };
  const survey = await surveyMap(connections, plan, map, await surveySource(connections, map.source, {}), options);
  plan.throwIfRefused();
  if (survey.tables.length !== 1)
    throw new UsageError(`"${rule.table}" matches ${survey.tables.length} tables.`, 'Preview one at a time.');
  await reshapeTables(plan, config, survey);
  plan.throwIfRefused();
  const { name, source, target, targetName, reshaping } = survey.tables[0]!;
  const key = keyOf(source!);
  const around = await surroundingsOf(reshaping, target, await openToolbox(config), survey.target!.control.session);
  const reshaped = reshapeTable(reshaping, source!, key, around);
  const subscription = { ...rule, ...UNSTARTED, name, key, reshaping, source: source!, target: targetName };
  return new TablePair({ ...subscription, loadedRows: 0, expectedRows: 0 }, source!, reshaped.table, false, reshaped);
}

/** The source's columns that are neither masked nor left out. */
function plainColumns({ selection, mapping }: ReshapedTable) {
  const renames = byColumn('rename', mapping.rule.rename, selection.outputs);
  return selection.outputs.filter(({ compute }, i) => !compute && renames.get(i) !== null);
}

async function outcomeOf(pair: TablePair, line: string, writer?: RowWriter) {
  try {
    const isSent = (await expectedOf(pair, [line], writer)).length > 0;
    return { outcome: isSent ? ('sent' as const) : ('left-out' as const), problem: null };
  } catch (error) {
    if (!isRefusal(error)) throw error;
    // Unlike its detail, the message quotes no value.
    return { outcome: 'failed' as const, problem: error.message };
  }
}

async function expectedOf(pair: TablePair, lines: string[], writer?: RowWriter): Promise<Row[]> {
  const select: SnapshotReader['select'] = (_table, _columns, _selection, consume) =>
    consume(Readable.from(lines.map((line) => Buffer.from(`${line}\n`))));
  const rows: Row[] = [];
  await readExpected(pair, { select } as SnapshotReader, {}, (row) => rows.push(row), writer);
  return rows;
}
