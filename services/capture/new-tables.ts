import { isDeepStrictEqual } from 'node:util';
import type { Config } from '../../libs/config/config.ts';
import { Control } from '../../libs/control/control.ts';
import { changeDefinitions, storeAlterations } from '../../libs/control/installations.ts';
import { FIRST_SNAPSHOT, readSendQueues, SEND_QUEUES, SUBS } from '../../libs/control/send-queues.ts';
import { type Database, isRefusal } from '../../libs/engines/engine.ts';
import { connect } from '../../libs/engines/registry.ts';
import type { LogReaderId } from '../../libs/engines/source.ts';
import { messageOf, QrelayError } from '../../libs/model/errors.ts';
import { definerOf } from '../../libs/model/owners.ts';
import { formatPosition } from '../../libs/model/position.ts';
import { reshapingOf, selects } from '../../libs/model/reshaping.ts';
import { keyOf } from '../../libs/model/table.ts';
import { maskKeyIdOf } from '../../libs/reshape/masks.ts';
import { shapeColumnsOfTable } from '../../libs/reshape/reshaped-table.ts';
import { planSelection } from '../../libs/reshape/selection.ts';
import { openToolbox } from '../../libs/reshape/toolbox.ts';
import { Scope } from '../../libs/runtime/scope.ts';
import { findNewTables, type NewTable } from '../../libs/schema/new-tables.ts';
import { ruleFieldsAtSource, toCapture } from '../../libs/setup/captured-queue.ts';
import { freshFields } from '../../libs/setup/source-definitions.ts';
import type { SourceContext } from './context.ts';
import type { Lane } from './lane.ts';
import type { SourceCatalog } from './source-catalog.ts';

/** Starts capturing the tables that have come to match a queue map's rules. Their rows follow as a snapshot. */
export async function subscribeNewTables(
  signal: AbortSignal,
  { config, database, log }: SourceContext,
  { control: shared, reader }: SourceCatalog,
  lanes: Lane[],
): Promise<void> {
  const definitions = lanes.map(({ definition }) => definition);
  if ((await findNewTables(shared, definitions)).every((tables) => tables.length === 0)) return;
  await Scope.run(signal, async (scope) => {
    const control = new Control(scope.own(await connect(database.url())), shared.schema);
    await control.session.lock(`setup ${control.schema}`);
    const queues = (await readSendQueues(control, reader.id)).filter((one) =>
      definitions.some(({ queue }) => queue === one.queue),
    );
    for (const [i, tables] of (await findNewTables(control, queues)).entries()) {
      const { queue, leftOut: earlier } = queues[i]!;
      const leftOut: Record<string, string> = {};
      for (const table of tables) {
        await subscribe(config, control, reader, queue, table).catch((error) => {
          if (!isRefusal(error) && !(error instanceof QrelayError)) throw error;
          leftOut[table.name] = `${messageOf(error)} Capture then takes it by itself.`;
          if (!earlier[table.name]) log.error(`${table.name} is new, and cannot be captured. ${messageOf(error)}`);
        });
      }
      if (!isDeepStrictEqual(leftOut, earlier))
        await control.update(SEND_QUEUES, { left_out: JSON.stringify(leftOut) }, { sendq: queue });
    }
  });
}

async function subscribe(
  config: Config,
  control: Control<Database>,
  reader: LogReaderId,
  queue: string,
  { name, table, rule }: NewTable,
) {
  const { source } = control.session;
  const reshaping = reshapingOf(rule);
  const forwards = config.queueMaps.find((map) => map.queue === queue)?.forward ?? true;
  if (selects(reshaping)) {
    const tools = await openToolbox(config);
    reshaping.maskKeyId = maskKeyIdOf(reshaping, tools);
    planSelection(reshaping, shapeColumnsOfTable(table), tools);
  }
  const capture = toCapture({ source: table, key: keyOf(table), rule });
  const { problems, alterations, steps } = await source.planCapture(reader, rule.refreshOnly ? [] : [capture]);
  if (problems[0]) throw new QrelayError(problems[0].problem, problems[0].remedy);
  await control.transaction((inside) => storeAlterations(inside, alterations));
  for (const step of steps) await step.run();
  const fields = freshFields({
    capture,
    sourceName: table,
    fields: { ...ruleFieldsAtSource(rule, reshaping), echo_nodes: JSON.stringify(forwards ? [] : ['*']) },
  });
  const start = formatPosition(await source.currentPosition());
  await changeDefinitions(control, reader, (inside) =>
    inside.insert(SUBS, [
      {
        sendq: queue,
        subname: name,
        ...fields,
        start_lsn: start,
        snapshot: FIRST_SNAPSHOT,
        defined_by: definerOf(rule),
      },
    ]),
  );
}
