import { randomBytes } from 'node:crypto';
import { type Config, databaseOf } from '../config/config.ts';
import type { Control } from '../control/control.ts';
import {
  INSTALLATIONS,
  type Installation,
  LogLost,
  requireUnbrokenLog,
  storeAlterations,
  storedName,
  storeReleased,
} from '../control/installations.ts';
import { awaitApply } from '../control/lookup.ts';
import { planMigration } from '../control/migrate.ts';
import { findReceiveQueues, revise } from '../control/receive-queues.ts';
import { sqlStep } from '../engines/definitions.ts';
import type { Database } from '../engines/engine.ts';
import type { CapturedTable } from '../engines/source.ts';
import { QrelayError } from '../model/errors.ts';
import { inspectSendQueues } from '../schema/drift.ts';
import type { Plan } from './plan.ts';
import type { SourceSurvey } from './survey.ts';

/** Plans the source's control tables, and whatever makes it keep these tables' changes. Returns the installation. */
export async function planSourceLog(
  plan: Plan,
  config: Config,
  source: SourceSurvey,
  tables: CapturedTable[],
): Promise<Installation> {
  const { name, control, installation: stored } = source;
  const db = control.session;
  const wanted: Installation = {
    ...(stored ?? { name: config.installation, id: randomBytes(8).toString('hex'), released: null, revision: 0 }),
    controlSchema: control.storedSchema,
    publication: databaseOf(config, name).publication ?? stored?.publication ?? null,
  };
  const capture = await db.source.planCapture(wanted, tables);
  const installation = { ...wanted, ...capture.reader };
  plan.refuse(name, ...capture.problems);
  plan.notices.push(...capture.notices);

  const migration = await planMigration(control, 'source');
  if (migration) plan.refuse(name, ...(await db.checkCreation([control.tableName(INSTALLATIONS)])));
  plan.add(name, migration);
  if (stored && stored.released !== null) await checkUnchanged(plan, source, stored, installation);
  else {
    // As SQL, so that a DBA who runs the printed script and a later setup agree on the id.
    const table = control.name(INSTALLATIONS).sql;
    const { literal } = db.dialect;
    const values = [storedName(control, installation.name), installation.id, installation.publication].map((value) =>
      value === null ? 'NULL' : literal(value),
    );
    const statements = [
      `DELETE FROM ${table} WHERE name = ${values[0]}`,
      `INSERT INTO ${table} (name, id, publication) VALUES (${values.join(', ')})`,
    ];
    plan.add(name, sqlStep(db, `Record installation ${installation.id}`, statements));
  }
  if (capture.steps.length > 0) {
    // Before the steps, which may remove the sign that changes were missed.
    plan.does(name, '', () => inspectSendQueues(control, installation, true));
    plan.does(name, '', () => control.transaction((inside) => storeAlterations(inside, capture.alterations)));
  }
  plan.add(name, ...capture.steps);
  if (installation.released === null) {
    plan.does(name, '', async () =>
      storeReleased(control, installation, (await db.source.retainedLog(installation))!.released),
    );
    plan.does(name, '', () => announceReader(control));
  }
  return installation;
}

async function checkUnchanged(
  plan: Plan,
  { name, control }: SourceSurvey,
  stored: Installation,
  wanted: Installation,
): Promise<void> {
  if (stored.publication !== wanted.publication) {
    plan.refuse(name, {
      problem: 'The publication differs from the one that the log is being read with.',
      remedy: 'Put the setting back, or run `qrelay teardown` first.',
    });
  }
  await requireUnbrokenLog(control, stored).catch((error) => {
    if (!(error instanceof LogLost)) throw error;
    plan.refuse(name, error);
  });
}

/** Queue maps that write to the database must mark their changes for the new reader, before it is given any table. */
async function announceReader(control: Control<Database>): Promise<void> {
  for (const { queue } of await findReceiveQueues(control)) {
    await revise(control, queue);
    if (!(await awaitApply(control, queue)))
      throw new QrelayError(`Apply of ${queue} does not answer.`, 'Stop it, and run setup again.');
  }
}
