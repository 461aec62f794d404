import { isDeepStrictEqual } from 'node:util';
import { type Config, sendersOf } from '../config/config.ts';
import { configWith, type Definition, placesOf } from '../config/definitions.ts';
import type { WrittenConfig } from '../config/read-file.ts';
import type { Connections } from '../control/connections.ts';
import { planMigration } from '../control/migrate.ts';
import { readScripted, type Scripted, SIDES, storeScriptDefinitions } from '../control/script-definitions.ts';
import { SCRIPT_DEFINITIONS } from '../control/script-layout.ts';
import { DatabaseError } from '../engines/engine.ts';
import type { SetupOptions } from '../setup/options.ts';
import { Plan } from '../setup/plan.ts';
import { lockDatabases, planSetup, previewSetup } from '../setup/setup.ts';
import { surveySource } from '../setup/survey.ts';
import { followScript, type Outcome } from './follow.ts';
import { planDrops, planRemovals } from './removals.ts';
import { planStateChanges } from './run-state.ts';
import type { Script } from './script.ts';
import type { Catalog } from './session.ts';

export interface ScriptPlan {
  /** All that it would do and refuse. It is to be shown, and not run. */
  preview(): Promise<Plan>;
  /** Each is made once the one before it has run. The first is refused with the faults of all. */
  stages: AsyncGenerator<Plan>;
  /** Why it should not run unasked. */
  question?: string;
}

/** `base` has the file's databases, with the script's logins. */
export async function planScript(
  base: Connections,
  given: WrittenConfig,
  script: Script,
  replaceRows?: boolean,
): Promise<ScriptPlan> {
  const { stored } = await readScripted(base);
  // Read again under setup's lock, so that of two scripts the second sees what the first has done.
  await lockDatabases(base, [...stored.keys()]);
  const scripted = await readScripted(base);
  requireAnswers(base.config, script, scripted);
  const outcome = followScript(script, {
    file: given.file,
    definitions: scripted.definitions,
    catalogs: await readCatalogs(base, scripted),
  });

  const open = { ...given, file: { ...given.file, schedules: {} }, origin: { ...given.origin, mayBeEmpty: true } };
  const before = configWith(open, scripted.definitions);
  const connections = base.under({
    ...configWith(open, outcome.definitions, outcome.locate),
    databases: base.config.databases,
  });
  const after = connections.config;
  const changed = sendersOf(after).filter((one) => !sendersOf(before).some((other) => isSame(one, other)));
  const options: SetupOptions = { script: { senders: changed.map(({ name }) => name) }, prune: true, replaceRows };

  const [opening, closing] = [new Plan(), new Plan()];
  await planStores(connections, { opening, closing }, scripted, outcome);
  await planRemovals(connections, opening, before, options, outcome);
  await planDrops(connections, closing, before, outcome);
  planStateChanges(connections, closing, outcome.stateChanges);
  const added = after.queueMaps.filter(({ name }) => !before.queueMaps.some((map) => map.name === name));
  if (added.length > 0 && sendersOf(before).length > 0)
    opening.notices.push(
      `An apply that is running takes up ${added.map(({ name }) => name).join(', ')} only once it is restarted.`,
    );

  const drops = script.statements.some(({ words }) => words.startsWith('DROP '));
  const question = drops
    ? 'Changes not yet applied to what is dropped will be lost. Go ahead?'
    : outcome.isDeferred
      ? 'The script says SET RUN SCRIPT LATER. Run it now?'
      : undefined;
  return {
    preview: async () =>
      new Plan()
        .append(opening)
        .append(await previewSetup(connections, options))
        .append(closing),
    stages: between(opening, planSetup(connections, options), closing),
    question,
  };
}

const isSame = (a: object, b: object) => JSON.stringify(a) === JSON.stringify(b);

async function* between(opening: Plan, setup: AsyncGenerator<Plan>, closing: Plan): AsyncGenerator<Plan> {
  const first = new Plan().append(opening).append((await setup.next()).value ?? new Plan());
  yield closing.isRefused ? first.append(closing) : first;
  yield* setup;
  yield closing;
}

/** The databases that the script names must answer. Others matter only if it turns out to change them. */
function requireAnswers(config: Config, { statements }: Script, { stored, unanswered }: Scripted): void {
  const aliases = statements.flatMap(
    ({ given }) => (given.database ?? given.location)?.values[0]?.text.toLowerCase() ?? [],
  );
  const plan = new Plan();
  for (const { name, url } of config.databases.values()) {
    if (stored.has(name) || (stored.size > 0 && !aliases.includes(name.toLowerCase()))) continue;
    url();
    const error = unanswered.get(name);
    if (!(error instanceof DatabaseError)) throw error;
    plan.refuse(name, { problem: error.message, remedy: '' });
  }
  plan.throwIfRefused();
}

async function readCatalogs(connections: Connections, { stored }: Scripted): Promise<Map<string, Catalog>> {
  const catalogs = new Map<string, Catalog>();
  for (const name of stored.keys()) {
    const { control, tables, queues } = (await surveySource(connections, name, {}))!;
    const subscribed = new Map(queues.map((queue) => [queue.name, queue.subscriptions]));
    const { defaultSchema, nameCase } = control.session.dialect;
    catalogs.set(name, { tables, subscribed, defaultSchema, nameCase });
  }
  return catalogs;
}

/**
 * The definitions are stored last, so that a script that fails on the way can be run again. Each side is marked first,
 * so that teardown finds what such a script has left.
 */
async function planStores(
  connections: Connections,
  plans: { opening: Plan; closing: Plan },
  scripted: Scripted,
  outcome: Outcome,
) {
  for (const side of [...SIDES].reverse()) {
    for (const name of connections.config.databases.keys()) {
      const at = (all: Definition[]) => all.filter((one) => placesOf(one, side).includes(name));
      const stored = scripted.stored.get(name)?.[side];
      const [earlier, wanted] = [at(scripted.definitions), at(outcome.definitions)];
      const isAskedFor = outcome.controlTables.some((one) => one.exist && one.side === side && one.database === name);
      const isChanged = !isDeepStrictEqual(earlier, wanted);
      if (!isChanged && !isAskedFor) continue;
      const control = await connections.control(name);
      const store = (all: Definition[]) => () => storeScriptDefinitions(control, name, side, all);
      const migration = await planMigration(control, side);
      if (migration)
        plans.closing.refuse(
          name,
          ...(await control.session.checkCreation([control.tableName(SCRIPT_DEFINITIONS[side])])),
        );
      plans.opening.add(name, migration);
      if (!stored) plans.opening.does(name, '', store([]));
      // Those that name a database which this file lacks are another file's.
      const foreign =
        stored?.filter((one) =>
          [...one.sources, ...one.targets].some((alias) => !connections.config.databases.has(alias)),
        ) ?? [];
      if (isChanged)
        plans.closing.does(
          name,
          side === 'source' ? "Store the script's definitions" : '',
          store([...foreign, ...wanted]),
        );
    }
  }
}
