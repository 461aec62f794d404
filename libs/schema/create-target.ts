import { Control, stateFields } from '../control/control.ts';
import { storedReshaping } from '../control/schema-rules.ts';
import { readSubscription, ruleFields, TARGETS } from '../control/targets.ts';
import { runDefinitions } from '../engines/definitions.ts';
import { type Database, isRefusal } from '../engines/engine.ts';
import { QrelayError } from '../model/errors.ts';
import { definerOf } from '../model/owners.ts';
import { formatPosition, type Position } from '../model/position.ts';
import { changesColumns, mergesOnLoad, type Reshaping, reshapingOf } from '../model/reshaping.ts';
import type { SchemaChange, SchemaStep } from '../model/schema-change.ts';
import { LOAD_CODES, OUT_OF_SYNC, STATE_CODES } from '../model/subscription.ts';
import { type Blueprint, formatTableName, type TableName } from '../model/table.ts';
import { findLookUps } from '../reshape/look-up-tables.ts';
import { surroundingsOf } from '../reshape/mapped-columns.ts';
import { reshapedBlueprint, reshapeTable } from '../reshape/reshaped-table.ts';
import { canShare, hasOwnRows } from '../reshape/shared-tables.ts';
import { alignTable } from './align.ts';
import type { TargetSide } from './alter-target.ts';
import { columnProblems, sharedKey } from './compatibility.ts';
import { definitionByNames } from './followed.ts';
import { listUserTables } from './resolve-tables.ts';
import { CannotFollow } from './table-editor.ts';
import { targetNameOf } from './target-name.ts';

/**
 * Makes the table and the subscription for a table that is new at the source, ahead of the transaction that brings its
 * rows. A table that cannot be made, or is not free to be filled, gets a subscription that says so.
 */
export function createTarget(
  { control: { schema }, queue, aside, toolbox }: TargetSide,
  { subscription: name, source, blueprint }: SchemaChange,
  { rule, key, maskKeyId }: Extract<SchemaStep, { kind: 'create-table' }>,
  position: Position,
): Promise<void> {
  return aside(async (db) => {
    const control = new Control(db, schema);
    const from = blueprint!.table;
    const earlier = await readSubscription(control, queue, name);
    if (earlier) {
      // Its rows were sent before, and capture was killed before it could note that.
      const [table] = earlier.state === 'active' ? await db.describe([earlier.target]) : [];
      const twin = {
        definition: definitionByNames(from),
        blueprint: blueprint!,
        naming: source,
        others: [],
        exact: false,
      };
      if (table && !changesColumns(earlier.reshaping)) await alignTable(db, table, twin, key);
      return;
    }
    const listed = await listUserTables(db, schema);
    const target = targetNameOf(from, rule.target, { from: source, to: db.dialect }, listed);
    const reshaping: Reshaping = { ...reshapingOf(rule), maskKeyId };
    const before = formatPosition(position - 1n);
    const row = {
      recvq: queue,
      subname: name,
      source_owner: from.schema,
      source_name: from.name,
      target_owner: target.schema,
      target_name: target.name,
      ...ruleFields({ ...rule, key, reshaping }),
      has_loadphase: LOAD_CODES[rule.load],
      load_lsn: before,
      defined_lsn: before,
      defined_by: definerOf(rule),
    };
    try {
      let wanted = blueprint!;
      if (changesColumns(reshaping)) {
        const tools = await toolbox();
        reshaping.lookUps = findLookUps(reshaping, tools, listed, [target.schema, db.dialect.defaultSchema]);
        const around = await surroundingsOf(reshaping, (await db.describe([target]))[0], tools, db);
        wanted = reshapedBlueprint(reshapeTable(reshaping, from, key, around), wanted, db.dialect.engine);
        Object.assign(row, ruleFields({ ...rule, key, reshaping }));
      }
      const statements = reshaping.type === 'procedure' ? [] : await planCreation(control, wanted, target, reshaping);
      await control.transaction(async (inside) => {
        await runDefinitions(inside.session, statements);
        await inside.insert(TARGETS, [{ ...row, ...stateFields(STATE_CODES.active) }]);
      });
    } catch (error) {
      if (!isRefusal(error) && !(error instanceof QrelayError)) throw error;
      const reason = `${OUT_OF_SYNC}it is new at the source, and ${error.message.replace(/\.$/, '')}.`;
      await control.insert(TARGETS, [{ ...row, ...stateFields(STATE_CODES.stopped, reason) }]);
    }
  });
}

async function planCreation(
  control: Control<Database>,
  blueprint: Blueprint,
  name: TableName,
  reshaping: Reshaping,
): Promise<string[]> {
  const db = control.session;
  const shown = formatTableName(name);
  const writers = await control.select(TARGETS, { target_owner: name.schema, target_name: name.name });
  const writer = writers.find((row) => !canShare(reshaping, storedReshaping(row)));
  if (writer) throw new CannotFollow(`${shown} is the target of ${writer.subname}`);
  const [table] = await db.describe([name]);
  if (!table) {
    const [plan] = await db.target.planTables([{ blueprint, name }]);
    return [...plan!.create, ...plan!.indexes];
  }
  const [unfit] = [...columnProblems(blueprint.table, table), ...(await db.target.check([table]))];
  if (unfit) throw new CannotFollow(unfit.problem);
  if (!sharedKey(blueprint.table, table)) throw new CannotFollow(`${shown} has no key to find its rows by`);
  if (!mergesOnLoad(reshaping) && (await hasOwnRows(db, table, reshaping)))
    throw new CannotFollow(`${shown} already holds rows`);
  return [];
}
