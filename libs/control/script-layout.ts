import type { Layouts, TableLayout } from './layout.ts';

/** What ASNCLP scripts have defined. Each side has a copy, so that a service needs only its own. */
export const SCRIPT_DEFINITIONS = { source: 'qrelay_capdefinitions', target: 'qrelay_applydefinitions' };

const definitions: TableLayout = {
  key: 'database_alias, name',
  columns: { database_alias: 'name', name: 'name', definition: 'text' },
};

export const SCRIPT_TABLES: Layouts = {
  source: { [SCRIPT_DEFINITIONS.source]: definitions },
  target: { [SCRIPT_DEFINITIONS.target]: definitions },
};
