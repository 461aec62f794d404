import type { PublicationConfig } from '../config/publication.ts';
import type { Database, ListedTable } from '../engines/engine.ts';
import type { CapturedTable } from '../engines/source.ts';
import { announcedAs, layoutOf } from '../events/layout.ts';
import { QrelayError } from '../model/errors.ts';
import { findByName } from '../model/names.ts';
import { definerOf } from '../model/owners.ts';
import type { Announced, PublicationSettings, PublishedTable } from '../model/publication.ts';
import { needForOldRows, type Reshaping, reshapingOf, selects } from '../model/reshaping.ts';
import { keyOf, loggedColumns, type Table, type TableName } from '../model/table.ts';
import { maskKeyIdOf } from '../reshape/masks.ts';
import { shapeColumnsOfTable } from '../reshape/reshaped-table.ts';
import { planSelection, requireDistinct } from '../reshape/selection.ts';
import { openToolbox, type ToolSettings } from '../reshape/toolbox.ts';
import { resolveTables } from '../schema/resolve-tables.ts';
import type { Plan } from './plan.ts';

export interface WantedPublishedTable {
  name: string;
  owner: string;
  sourceName: TableName;
  capture: CapturedTable;
  published: PublishedTable;
  layout: Announced;
  reshaping: Reshaping;
}

/** The tables that a publication's patterns and column lists come to. */
export async function publishedTables(
  plan: Plan,
  db: Database,
  publication: PublicationConfig,
  listed: ListedTable[],
  known: TableName[],
  settings: ToolSettings = { exits: {} },
): Promise<WantedPublishedTable[]> {
  const { matches, problems, notices } = resolveTables(publication.tables, listed, known, db.dialect.defaultSchema);
  plan.refuse(publication.name, ...problems);
  plan.notices.push(...notices);
  const tables = await db.describe(matches.map(({ table }) => table));
  // A list of columns alone is the layout's affair.
  const rules = matches.map(({ rule }) =>
    reshapingOf({ ...rule, columns: rule.skipUnchanged ? rule.columns : undefined }),
  );
  const tools = rules.some(selects) ? await openToolbox(settings) : undefined;
  return matches.map(({ name, table: sourceName, rule }, i) => {
    const reshaping = rules[i]!;
    const table = tables[i]!;
    const refuse = (problem: string, remedy: string) => plan.refuse(publication.name, { problem, remedy });
    const logged = loggedColumns(table);
    const names = logged.map((column) => column.name);
    const columns = rule.columns?.map((wanted) => findByName(logged, wanted)?.name ?? wanted) ?? null;
    const key = keyOf(table);
    const unknown = columns?.filter((column) => !names.includes(column)) ?? [];
    if (unknown.length > 0)
      refuse(`${name} logs no column ${unknown.join(', ')}.`, `Choose from: ${names.join(', ')}.`);
    if (columns && !key.every((column) => columns.includes(column)))
      refuse(`The columns of ${name} leave out its key.`, `Add: ${key.join(', ')}.`);
    if (names.length === 0) refuse(`${name} has no columns.`, 'Leave it out.');
    const published = {
      key,
      columns,
      computed: table.columns.filter(({ generated }) => generated).map((column) => column.name),
    };
    let selected = shapeColumnsOfTable(table);
    try {
      if (selects(reshaping)) selected = planSelection(reshaping, selected, tools!).columns;
      requireDistinct(reshaping, key);
      if (tools) reshaping.maskKeyId = maskKeyIdOf(reshaping, tools);
    } catch (error) {
      if (!(error instanceof QrelayError)) throw error;
      refuse(`${name}: ${error.problem}`, error.remedy);
    }
    if (!key.every((column) => selected.some((one) => one.name === column)))
      refuse(`The columns of ${name} leave out its key.`, `Keep ${key.join(', ')}, or hash it.`);
    const layout = announcedAs(layoutOf(name, sourceName, selected, published, []).columns);
    return {
      name,
      owner: definerOf(rule),
      sourceName,
      published,
      layout,
      reshaping,
      capture: {
        table,
        key,
        beforeImages: needForOldRows(reshaping) ?? needForBeforeImages(publication.settings, table, published),
      },
    };
  });
}

function needForBeforeImages(
  { beforeValues, changedColumnsOnly, format }: PublicationSettings,
  table: Table,
  { key, columns }: PublishedTable,
) {
  if (beforeValues || changedColumnsOnly)
    return `a publication has ${beforeValues ? 'beforeValues' : 'changedColumnsOnly'}`;
  const mayBeUnsent = table.columns.some(
    ({ name, large }) => large && !key.includes(name) && (columns?.includes(name) ?? true),
  );
  return format === 'csv' && mayBeUnsent
    ? 'a delimited record has a field for every column, changed or not'
    : undefined;
}
