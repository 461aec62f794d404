import { runDefinitions } from '../engines/definitions.ts';
import type { Dialect } from '../engines/dialect.ts';
import type { Database } from '../engines/engine.ts';
import type { Blueprint, Table } from '../model/table.ts';
import { reshapedBlueprint } from '../reshape/reshaped-table.ts';
import { definitionByNames } from '../schema/followed.ts';
import { TableEditor } from '../schema/table-editor.ts';
import type { SourceSurvey, WantedTable } from './survey.ts';

/** What the target needs to create a subscription's table. */
export async function blueprintOf(
  { control }: SourceSurvey,
  { source, reshaped }: WantedTable,
  { engine }: Dialect,
): Promise<Blueprint> {
  const blueprint = await control.session.source.blueprint(source!);
  return reshaped ? reshapedBlueprint(reshaped, blueprint, engine) : blueprint;
}

/** All that may be done to a table that holds others' rows too. */
export async function addMissingColumns(
  source: SourceSurvey,
  db: Database,
  wanted: WantedTable,
  table: Table,
): Promise<void> {
  const blueprint = await blueprintOf(source, wanted, db.dialect);
  const editor = new TableEditor(db, table, { ...source.control.session.dialect, engine: blueprint.engine });
  for (const column of definitionByNames(blueprint.table).columns)
    if (!editor.find(column.name)) await runDefinitions(db, await editor.add(column));
}
