import type { QueueMapConfig } from '../config/config.ts';
import type { PublicationConfig } from '../config/publication.ts';
import type { Connections } from '../control/connections.ts';
import { QrelayError } from '../model/errors.ts';
import { openTransport } from '../transport/open.ts';
import { capturedQueueOf } from './captured-queue.ts';
import type { Loops } from './loops.ts';
import { isRefreshed, type SetupOptions } from './options.ts';
import type { Plan } from './plan.ts';
import { planPrune } from './prune.ts';
import { planDestination, surveyPublication } from './publications.ts';
import { planHold, planResumption } from './reload.ts';
import { surveyFollowedMap } from './renamed-tables.ts';
import { reshapeTables } from './reshaped-tables.ts';
import { planSourceDefinitions, readBaselines } from './source-definitions.ts';
import { planSourceLog } from './source-log.ts';
import { type MapSurvey, surveySource } from './survey.ts';
import { checkTarget } from './target-checks.ts';
import { planTargetDefinitions } from './target-definitions.ts';
import type { Writers } from './writers.ts';

export interface Senders {
  maps: QueueMapConfig[];
  publications: PublicationConfig[];
}

/**
 * Plans all that reads one source. The order is what makes it safe: the log is kept before anything is defined, and
 * the target is ready before capture sends.
 */
export async function planSource(
  connections: Connections,
  plan: Plan,
  { name, maps, publications }: Senders & { name: string },
  options: SetupOptions,
  { writers, loops }: { writers: Writers; loops: Loops },
) {
  const { config } = connections;
  const source = await surveySource(connections, name, options);
  const surveys: MapSurvey[] = [];
  for (const map of maps)
    surveys.push(await surveyFollowedMap(connections, plan, loops.concrete(map), source, options));
  for (const survey of surveys) loops.annotate(survey);
  for (const survey of surveys) await reshapeTables(plan, config, survey);
  if (options.refresh)
    for (const survey of surveys)
      survey.tables = toRefresh(
        survey.map.name,
        survey.tables.filter(({ stored }) => stored),
        options,
      );
  const queues = source ? surveys.map((survey) => capturedQueueOf(survey, options)) : [];
  for (const publication of publications) {
    const queue = await surveyPublication(plan, source!, publication, options, config);
    if (options.refresh) queue.tables = toRefresh(queue.name, queue.tables, options);
    queues.push(queue);
    await planDestination(plan, config, publication);
  }
  if (!options.refresh && !options.define) await planPrune(connections, plan, source, { surveys, queues }, options);

  const captured = queues.flatMap(({ tables }) =>
    tables.flatMap(({ capture, refreshOnly }) => (refreshOnly ? [] : capture)),
  );
  const installation = options.side === 'target' ? undefined : await planSourceLog(plan, config, source!, captured);
  if (installation) loops.nodes.set(name, installation.id);
  // Read before anything of the target's, so that the target's tables are never older than what capture starts from.
  const baselines = installation && (await readBaselines(source!, queues, options));
  const context = { plan, config, options, source, writers };
  for (const survey of surveys) {
    await planBrokerQueue(connections, plan, survey.map.queue);
    if (!survey.target) continue;
    await checkTarget(context, survey);
    await planHold(context, survey);
    await planTargetDefinitions(context, survey, (installation ?? source?.installation)?.id);
  }
  if (installation)
    for (const queue of queues) planSourceDefinitions(plan, source!, installation, queue, baselines!, options);
  for (const survey of surveys) if (survey.target) planResumption(context, survey);
}

/** A refresh leaves the rest of the configuration alone. */
function toRefresh<Table extends { name: string }>(sender: string, tables: Table[], options: SetupOptions): Table[] {
  const chosen = tables.filter(({ name }) => isRefreshed(options, sender, name));
  if (chosen.length > 0) return chosen;
  throw new QrelayError(
    `${options.refresh?.subscription ?? sender} is not both in the configuration and at the source.`,
    'To remove it, run `qrelay setup --prune`.',
  );
}

async function planBrokerQueue({ config }: Connections, plan: Plan, queue: string): Promise<void> {
  await plan.consult('broker', async () => {
    const transport = await openTransport(config);
    if ((await transport.depth(queue)) === undefined)
      plan.does('broker', `Create the quorum queue ${queue}`, () => transport.declare(queue));
  });
}
