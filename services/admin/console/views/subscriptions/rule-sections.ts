import { entries, group, line, variant } from './nested-inputs.tsx';
import { choice, expression, list, type RuleField, text, textOrNull } from './rule-inputs.tsx';

const computed = (example: string) => line({ expression: expression(example), type: text('Type, if it matters') });
const literal = textOrNull('Value', 'NULL');

const mask = variant(
  ['redact', 'Replace with ***'],
  ['null', 'Replace with NULL'],
  ['hash', 'Hash with the mask key'],
  ['keepFirst', 'Keep the first', text('Characters')],
  ['keepLast', 'Keep the last', text('Characters')],
  ['expression', 'Compute', expression('LEFT(zip, 2)')],
);

const FILTERS: RuleField[] = [
  {
    key: 'where',
    name: 'Row filter',
    help: 'A row that enters or leaves the filter is inserted or deleted.',
    Input: expression("All, or such as: region = 'north' AND amount > 10"),
    wide: true,
  },
  { key: 'columns', name: 'Only these columns', Input: list('All') },
  { key: 'excludeColumns', name: 'Without these columns', Input: list('None') },
  { key: 'mask', name: 'Masks', Input: entries('Column', mask, 'redact'), wide: true },
  {
    key: 'changeWhere',
    name: 'Change filter',
    help: 'Loads and previews do not heed it, nor the three settings below.',
    Input: expression("All, or such as: $OPERATION IN ('I', 'U')"),
    wide: true,
  },
  { key: 'operations', name: 'Operations', Input: list('insert, update, delete, truncate', /[\s,]+/) },
  { key: 'ignoreMarked', name: 'Skip transactions marked', Input: list('None') },
  {
    key: 'skipUnchanged',
    name: 'Updates that change nothing replicated',
    Input: choice([undefined, 'Send them'], [true, 'Drop them']),
  },
];

const MAPPINGS: RuleField[] = [
  { key: 'rename', name: 'Renames', Input: entries('Column', textOrNull('New name', 'Drop')), wide: true },
  { key: 'derive', name: 'Derived columns', Input: entries('Column', computed('amount * 1.19'), {}), wide: true },
  { key: 'cast', name: 'Casts', Input: entries('Column', text('numeric(12,2)')), wide: true },
  { key: 'defaults', name: 'Defaults', Input: entries('Column', literal), wide: true },
  { key: 'translate', name: 'Translations', Input: entries('Column', entries('From', literal), {}), wide: true },
  { key: 'byType', name: 'Rules by type', Input: entries('Type', computed('TRIM(VALUE)'), {}), wide: true },
  { key: 'key', name: 'Key', help: "The target's columns that find a row.", Input: list("The source's") },
  { key: 'exits', name: 'Exits', help: 'Names under exits in the configuration file.', Input: list('None') },
  {
    key: 'origin',
    name: 'Own rows in a shared table',
    help: 'A new column and its value, or a key column and its range.',
    Input: line({ column: text('Column'), value: text('Value'), from: text('Or from'), to: text('To') }),
    wide: true,
  },
];

const TYPES: RuleField[] = [
  {
    key: 'type',
    name: 'Type',
    Input: choice(
      [undefined, 'Table: a copy'],
      ['adaptive', 'Adaptive: upserts, with no conflicts'],
      ['audit', 'Audit: a row for each change'],
      ['ccd', 'CCD: changes with IBMSNAP columns'],
      ['procedure', 'Procedure: a call for each change'],
      ['summary', 'Summary: totals by group'],
      ['consolidate', 'Consolidate: part of a wider row'],
    ),
  },
  {
    key: 'audit',
    type: 'audit',
    name: 'Images of an update',
    Input: line({ images: choice(['both', 'Before and after'], ['after', 'After only']) }),
  },
  {
    key: 'ccd',
    type: 'ccd',
    name: 'CCD table',
    Input: line({
      condensed: choice([true, 'Condensed: a row for each key'], [false, 'A row for each change']),
      complete: choice([true, 'Complete: loaded first'], [false, 'Starts empty']),
      beforePrefix: text('Prefix of old values, if any'),
    }),
    wide: true,
  },
  {
    key: 'summary',
    type: 'summary',
    name: '',
    Input: group(
      { key: 'groupBy', name: 'Group by', Input: entries('Column', computed('CAST(paid AS date)'), {}), wide: true },
      { key: 'sum', name: 'Totals', Input: entries('Column', computed('amount'), {}), wide: true },
      { key: 'count', name: 'Count column', Input: text('row_count') },
    ),
    wide: true,
  },
  {
    key: 'consolidate',
    type: 'consolidate',
    name: 'Each source row',
    Input: choice(
      [undefined, 'Choose'],
      ['one-to-one', 'Fills one target row'],
      ['one-to-many', 'Updates many target rows'],
    ),
  },
];

const RESOLUTIONS: RuleField[] = [
  {
    key: 'resolve',
    name: 'Winner',
    Input: variant(
      ['', 'As "On conflict" says'],
      ['source', 'The source'],
      ['target', 'The target'],
      ['largest', 'The largest', text('Column')],
      ['smallest', 'The smallest', text('Column')],
      ['exit', 'An exit decides', text('Its name')],
    ),
  },
  { key: 'delta', name: 'Delta columns', help: 'Concurrent changes to these add up.', Input: list('None') },
];

/** Each is folded away until one of its settings is used. */
export const RULE_SECTIONS = [
  { title: 'Filter and mask', about: 'What leaves the source', fields: FILTERS },
  { title: 'Map columns', about: 'What the target makes of a row', fields: MAPPINGS },
  { title: 'Target type', about: 'Audit trails, totals and more', fields: TYPES },
  { title: 'Resolve conflicts', about: 'For tables that both sides write', fields: RESOLUTIONS },
];
