import { closest } from 'fastest-levenshtein';
import type { Origin } from '../config/build.ts';
import { type Definition, type Rule, rulesKey, SECTIONS, type Section } from '../config/definitions.ts';
import type { ConfigFile } from '../config/schema.ts';
import type { Side } from '../control/layout.ts';
import type { ListedTable } from '../engines/engine.ts';
import { findByName, type NameCase } from '../model/names.ts';
import type { TableName } from '../model/table.ts';
import type { Clause, Given, Note } from './statements.ts';
import { type Item, type Place, ScriptError } from './syntax.ts';
import { sameWord } from './values.ts';

export interface Catalog {
  tables: ListedTable[];
  defaultSchema: string;
  nameCase: NameCase;
  /** What is subscribed now, by queue map or publication. */
  subscribed: Map<string, { name: string; source: TableName; definedBy: string }[]>;
}

/** What a script starts from. */
export interface World {
  /** Absent when a script is converted with no file. Any alias is then taken. */
  file?: ConfigFile;
  definitions: Definition[];
  /** By database. Absent when a script is only converted, and for a database that is out of reach. */
  catalogs: Map<string, Catalog>;
}

export interface StateChange {
  verb: 'START' | 'STOP' | 'DONE';
  at: Place;
  definition: Pick<Definition, 'section' | 'name'>;
  name: string;
  source: TableName;
}

interface NodeTable {
  at: Place;
  database: string;
  table: string;
}

/** The state of a script that is being followed. Nothing outside it changes. */
export class Session {
  /** Those of the file are here too, with no settings. */
  readonly definitions: Definition[];
  /** With the tables that the statements so far will create. */
  readonly catalogs: Map<string, Catalog>;
  readonly servers: Partial<Record<Side, string>> = {};
  readonly aliases = new Set<string>();
  readonly controlTables = new Map<string, { database: string; side: Side; exist: boolean }>();
  readonly stateChanges: StateChange[] = [];
  isLater = false;

  /** For two-way groups. */
  readonly nodes = new Map<number, string>();
  group?: string;
  /** `copy` is set if the other node has another name for it. */
  tables: (NodeTable & { copy?: NodeTable })[] = [];
  /** The queue maps that only stand for a group's own. */
  readonly carriers = new Set<Definition>();

  private readonly places = new WeakMap<object, { at: Place; given: Given }>();

  constructor(
    readonly world: World,
    readonly note: Note,
  ) {
    this.catalogs = new Map([...world.catalogs].map(([name, one]) => [name, { ...one, tables: [...one.tables] }]));
    const filed = SECTIONS.flatMap((section) =>
      Object.entries(world.file?.[section] ?? {}).map(([name, entry]): Definition => {
        const nodes = 'nodes' in entry && (Array.isArray(entry.nodes) ? entry.nodes : Object.keys(entry.nodes));
        const targets = nodes || ('target' in entry ? [entry.target] : []);
        return { section, name, sources: nodes || [entry.source], targets };
      }),
    );
    const stored = structuredClone(world.definitions).filter(
      ({ name, settings }) => settings || filed.some((one) => one.name === name),
    );
    this.definitions = [...stored, ...filed.filter(({ name }) => !stored.some((one) => one.name === name))];
  }

  /** The name under `databases`. */
  database({ at, parts }: Pick<Item, 'at' | 'parts'>): string {
    const alias = parts[0]?.text ?? '';
    const known = this.world.file ? Object.keys(this.world.file.databases) : [...this.aliases];
    const named = known.map((name) => ({ name }));
    const name = findByName(named, alias)?.name ?? (this.world.file ? undefined : alias.toLowerCase());
    if (name === undefined)
      throw new ScriptError(
        at,
        `${alias} is not under \`databases:\`.`,
        `Add it there, or use one of: ${known.join(', ')}.`,
      );
    this.aliases.add(name);
    return name;
  }

  server(side: Side, { at, words }: Clause): string {
    const name = this.servers[side];
    if (name) return name;
    const role = side === 'source' ? 'CAPTURE' : 'TARGET';
    throw new ScriptError(at, `${words} needs a server.`, `Put SET SERVER ${role} TO DB before it.`);
  }

  node({ at, text }: Item): string {
    const name = this.nodes.get(Number(text));
    if (name) return name;
    throw new ScriptError(at, 'there is no such node.', 'Put SET BIDI NODE or SET PEER NODE before it.');
  }

  find(name: string): Definition | undefined {
    return (
      this.definitions.find((one) => one.name === name) ?? this.definitions.find((one) => sameWord(one.name, name))
    );
  }

  require(section: Section, { at, text }: Item): Definition {
    const found = this.find(text);
    if (found?.section === section) return found;
    const known = this.definitions.filter((one) => one.section === section).map(({ name }) => name);
    const what = section === 'publications' ? 'PUBQMAP' : 'REPLQMAP';
    const remedy = known.length > 0 ? `Did you mean ${closest(text, known)}?` : `Put CREATE ${what} before it.`;
    throw new ScriptError(at, `there is no ${what} ${text}.`, remedy);
  }

  remove(definition: Definition): void {
    this.definitions.splice(this.definitions.indexOf(definition), 1);
  }

  /** Its settings, whoever gave them. */
  settingsOf({ section, name, settings }: Definition): Record<string, unknown> {
    return settings ?? this.world.file![section][name]!;
  }

  filedRules(definition: Definition): Rule[] {
    return definition.settings ? [] : (this.settingsOf(definition)[rulesKey(definition.section)] as Rule[]);
  }

  /** Remembers where a definition or a rule was written. Its clauses' keys are mostly those of its settings. */
  placed<T extends object>(value: T, at: Place, given: Given): T {
    this.places.set(value, { at, given });
    return value;
  }

  placeOf(value: object | undefined, key?: PropertyKey): Place | undefined {
    const place = value && this.places.get(value);
    return place?.given[String(key)]?.at ?? place?.at;
  }

  /** Where the validator's complaint belongs. */
  readonly locate: Origin['locate'] = (path) => {
    const [, name, key, index, ruleKey] = path;
    const definition = this.find(String(name));
    const rule = typeof index === 'number' ? definition?.rules?.[index] : undefined;
    const at = this.placeOf(rule, ruleKey) ?? this.placeOf(definition, key) ?? this.placeOf(definition?.rules?.at(-1));
    return `${at ? `${at}: ` : ''}${path
      .slice(1)
      .filter((step) => typeof step === 'string')
      .join('.')}`;
  };
}
