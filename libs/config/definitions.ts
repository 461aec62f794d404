import { isDeepStrictEqual } from 'node:util';
import { SCRIPT_OWNER } from '../model/owners.ts';
import { buildConfig, type Origin } from './build.ts';
import { type Config, sendersOf } from './config.ts';
import { type Settings, validate, type WrittenConfig } from './read-file.ts';
import type { ConfigFile } from './schema.ts';
import { chooserOf } from './table-pattern.ts';

export const SECTIONS = ['queueMaps', 'bidirectional', 'peers', 'publications'] as const;
export type Section = (typeof SECTIONS)[number];

export interface Rule extends Settings {
  table: string;
  name?: string;
  except?: string[];
}

/** A queue map, a two-way group or a publication that ASNCLP scripts have made, in the terms of the file. */
export interface Definition {
  section: Section;
  name: string;
  sources: string[];
  targets: string[];
  /** Absent if the file defines it, and scripts only add rules. */
  settings?: Settings;
  /** Absent until it has had one. Nothing is set up before that, so that no log is kept for nothing. */
  rules?: Rule[];
}

type Sections = Partial<Record<Section, Record<string, Settings>>>;

/** A script gives these for each table, and the file for a whole publication. */
export const PUBLICATION_WIDE = ['beforeValues', 'changedColumnsOnly'] as const;

export const rulesKey = (section: Section) => (section === 'publications' ? 'tables' : 'subscriptions');

export const placesOf = (definition: Definition, side: 'source' | 'target') =>
  side === 'source' ? definition.sources : definition.targets;

export const isPattern = ({ table }: Rule) => /[*?]/.test(table) && chooserOf({ table })?.isWild === true;

export const entryOf = (sections: Sections, { section, name }: Pick<Definition, 'section' | 'name'>) =>
  Object.hasOwn(sections[section] ?? {}, name) ? sections[section]![name] : undefined;

/** Rules on a queue map that has left the file go with it. */
const inForce = (definitions: Definition[], file: Sections) =>
  definitions.filter((one) => one.rules && (one.settings || entryOf(file, one)));

/** The definitions alone, as a file would have them. */
function toSections(definitions: Definition[], written: Sections): Sections {
  const sections: Sections = {};
  for (const definition of definitions) {
    const { section, name, settings, rules = [] } = definition;
    const wide = Object.entries(rules[0] ?? {}).filter(([key]) => PUBLICATION_WIDE.some((one) => one === key));
    sections[section] = {
      ...sections[section],
      [name]: {
        ...(settings ? { ...settings, ...Object.fromEntries(wide) } : entryOf(written, definition)),
        [rulesKey(section)]: rules.map(({ beforeValues, changedColumnsOnly, ...rule }) => rule),
      },
    };
  }
  return sections;
}

/** A script's definition hides the file's of the same name. Its rules on the file's go around the file's own. */
function merge<File extends Sections>(file: File, scripted: Sections, definitions: Definition[], mark: Settings): File {
  const merged = { ...file };
  for (const definition of definitions) {
    const { section, name, settings } = definition;
    const key = rulesKey(section);
    const entry = entryOf(scripted, definition)!;
    const added = entry[key] as Rule[];
    const own = settings ? [] : (entryOf(file, definition)![key] as Rule[]);
    const marked = added.map((rule) => ({ ...rule, ...mark }));
    const rules = [
      ...marked.filter((rule) => !isPattern(rule)),
      ...own.filter((rule) => !added.some((one) => isDeepStrictEqual(one, rule))),
      ...marked.filter(isPattern),
    ];
    merged[section] = { ...merged[section], [name]: { ...entry, [key]: rules } };
  }
  return merged;
}

/** The file as it would be written if it held the definitions too. */
export function writtenWith({ written }: Pick<WrittenConfig, 'written'>, all: Definition[]): Settings {
  const definitions = inForce(all, written);
  return merge(written, toSections(definitions, written), definitions, {});
}

/** Without its schedules, which may be about what scripts define. */
export function fileAlone({ file, origin }: Pick<WrittenConfig, 'file' | 'origin'>): Config {
  return buildConfig({ ...file, schedules: {} }, { ...origin, mayBeEmpty: true });
}

/** The file and the definitions together, through the same checks as a file. `locate` finds a definition's setting. */
export function configWith(given: WrittenConfig, all: Definition[], locate?: Origin['locate']): Config {
  const { written, file } = given;
  const definitions = inForce(all, written);
  if (definitions.length === 0) return buildConfig(file, given.origin);
  const origin: Origin = {
    ...given.origin,
    locate: (path) =>
      definitions.some(({ section, name }) => section === path[0] && name === path[1])
        ? (locate?.(path) ?? `An ASNCLP script's ${path.join('.')}`)
        : given.origin.locate(path),
  };
  const scripted = validate({ databases: written.databases, ...toSections(definitions, written) }, origin);
  const mark = { definedBy: SCRIPT_OWNER };
  const config = buildConfig(merge(file, scripted, definitions, mark), origin);
  const filed = sendersOf(fileAlone({ file: without(file, definitions), origin }));
  const marked = <Sender extends { name: string }>(sender: Sender) =>
    filed.some(({ name }) => name === sender.name) ? sender : { ...sender, ...mark };
  return { ...config, queueMaps: config.queueMaps.map(marked), publications: config.publications.map(marked) };
}

function without(file: ConfigFile, definitions: Definition[]): ConfigFile {
  const rest = structuredClone(file);
  for (const { section, name, settings } of definitions) if (settings) delete rest[section][name];
  return rest;
}
