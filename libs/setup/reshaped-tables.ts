import type { Config } from '../config/config.ts';
import { QrelayError, UsageError } from '../model/errors.ts';
import { changesColumns, type Reshaping, reshapes, spreads } from '../model/reshaping.ts';
import { formatTableName, keyOf, sameName, type Table } from '../model/table.ts';
import { findLookUps } from '../reshape/look-up-tables.ts';
import { maskKeyIdOf } from '../reshape/masks.ts';
import { indexOfColumn, inSetting } from '../reshape/output.ts';
import { type ReshapedTable, reshapeTable, shapeColumnsOfTable } from '../reshape/reshaped-table.ts';
import { planSelection } from '../reshape/selection.ts';
import { openToolbox, type Toolbox } from '../reshape/toolbox.ts';
import { listUserTables } from '../schema/resolve-tables.ts';
import type { Plan } from './plan.ts';
import type { MapSurvey, WantedTable } from './survey.ts';

const needsTools = ({ reshaping }: WantedTable) =>
  reshapes(reshaping) || reshaping.resolve !== undefined || reshaping.delta !== undefined;

/** Checks each table's expressions and names against the catalogs, and works out what its rows become. */
export async function reshapeTables(plan: Plan, config: Config, survey: MapSurvey): Promise<void> {
  const { map, tables, target } = survey;
  if (!tables.some(needsTools)) return;
  const tools = await openToolbox(config);
  const db = target?.control.session;
  const listed = target ? await listUserTables(db!, target.control.schema) : [];
  const begun = new Set<WantedTable>();
  const done = new Set<WantedTable>();

  const lookedUp = async ({ lookUps = {} }: Reshaping, own: WantedTable) => {
    const found = new Map<string, Table>();
    for (const [written, name] of Object.entries(lookUps)) {
      const fillers = tables.filter((one) => one !== own && !spreads(one.reshaping) && sameName(one.targetName, name));
      if (fillers.some((one) => begun.has(one) && !done.has(one)))
        throw new UsageError(
          `It and ${formatTableName(name)} look into each other, so neither could be loaded first.`,
          'Remove one look-up.',
        );
      for (const one of fillers) await reshape(one);
      const table = (await db!.describe([name]))[0] ?? fillers[0]?.reshaped?.table ?? fillers[0]?.source;
      if (table) found.set(written, table);
    }
    return found;
  };

  const reshape = async (table: WantedTable) => {
    if (begun.has(table) || !needsTools(table)) return;
    begun.add(table);
    const { source, reshaping, targetName } = table;
    try {
      if (!source)
        throw new UsageError(
          'Its rule can be checked only against the source.',
          `Give setup the URL of ${map.source}.`,
        );
      reshaping.maskKeyId = maskKeyIdOf(reshaping, tools);
      if (reshapes(reshaping)) table.key = keyOf(source);
      if (db) {
        const names = [...listed, ...tables.map((one) => one.targetName)];
        reshaping.lookUps = findLookUps(reshaping, tools, names, [targetName.schema, db.dialect.defaultSchema]);
        const reshaped = reshapeTable(reshaping, source, keyOf(source), {
          tools,
          target: table.target,
          lookedUp: await lookedUp(reshaping, table),
        });
        checkResolution(reshaping, reshaped, tools);
        if (changesColumns(reshaping)) table.reshaped = reshaped;
      } else planSelection(reshaping, shapeColumnsOfTable(source), tools);
    } catch (error) {
      if (!(error instanceof QrelayError)) throw error;
      table.isMisfit = true;
      plan.refuse(`${map.name}/${table.name}`, error);
    }
    done.add(table);
  };
  for (const table of tables) await reshape(table);
}

function checkResolution({ resolve, delta = [] }: Reshaping, { table, mapping }: ReshapedTable, tools: Toolbox): void {
  const column = (setting: string, name: string) =>
    table.columns[inSetting(setting, () => indexOfColumn(table.columns, name))]!;
  if ((typeof resolve === 'object' || delta.length > 0) && mapping.key.length === 0)
    throw new UsageError('Conflicts cannot be settled with no key.', 'Choose one with `key:`.');
  for (const { name, kind } of delta.map((one) => column('delta', one))) {
    if ((kind !== 'integer' && kind !== 'decimal') || mapping.key.includes(name))
      throw new UsageError(
        `delta: ${name} cannot be added up.`,
        'Name whole or decimal numbers that are not in the key.',
      );
  }
  if (typeof resolve !== 'object') return;
  if ('exit' in resolve) {
    if (!tools.exit(resolve.exit).conflict)
      throw new UsageError(`resolve: the exit ${resolve.exit} has no \`conflict\`.`, 'Add that function to it.');
    return;
  }
  const compared = column('resolve', 'largest' in resolve ? resolve.largest : resolve.smallest);
  if (!tools.language.isOrdered(compared))
    throw new UsageError(`resolve: the values of ${compared.name} have no order.`, 'Choose another column.');
}
