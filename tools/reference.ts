import { fileSettings, type Setting } from './file-schema.ts';

/** A table in the page stands between these, and has the keys under the paths that the first names. */
const TABLE = /(<!-- keys of (.+?) -->\n).*?(<!-- end of keys -->)/gs;
const ROOT = 'the file';

export interface Key {
  /** With `*` for a name of the user's, and `[]` for a list's items. */
  path: string;
  setting: Setting;
  isRequired: boolean;
}

/** Every key, each followed by those under it. */
export function keysOf({ properties, required, additionalProperties, items, anyOf }: Setting, at = ''): Key[] {
  const choices = (anyOf ?? []).flatMap((choice) => keysOf(choice, at));
  return [
    ...Object.entries((properties ?? {}) as Record<string, Setting>).flatMap(([name, setting]) => {
      const path = at ? `${at}.${name}` : name;
      return [{ path, setting, isRequired: required?.includes(name) ?? false }, ...keysOf(setting, path)];
    }),
    ...(additionalProperties ? keysOf(additionalProperties as Setting, `${at}.*`) : []),
    ...(items ? keysOf(items as Setting, `${at}[]`) : []),
    ...choices
      .filter(({ path }, i) => choices.findIndex((other) => other.path === path) === i)
      .map((key) => ({ ...key, isRequired: false })),
  ];
}

const code = (value: unknown) => `\`${typeof value === 'string' ? value.replace('\n', '\\n') : value}\``;

function valuesOf(setting: Setting): string {
  const { type, properties, additionalProperties, items, anyOf, minimum, maximum } = setting;
  if (setting.enum) return setting.enum.map(code).join(', ');
  if (anyOf) return [...new Set(anyOf.map(valuesOf))].join(' or ');
  if (items) return `list of ${valuesOf(items as Setting)}`;
  if (properties) return 'keys';
  if (additionalProperties) return `name: ${valuesOf(additionalProperties as Setting)}`;
  if (type === 'integer') return [minimum, maximum].map((bound) => bound!.toLocaleString('en')).join(' to ');
  const names: Record<string, string> = { string: 'text', boolean: '`true`, `false`', number: 'size', null: '`null`' };
  return [type]
    .flat()
    .map((one) => names[one!])
    .join(' or ');
}

function tableOf(keys: Key[], under: string): string {
  const rows = keys.map(({ path, setting, isRequired }) => [
    code(under === ROOT ? path : path.slice(under.length + 1)),
    valuesOf(setting),
    isRequired ? 'required' : ['undefined', 'object'].includes(typeof setting.default) ? '' : code(setting.default),
    setting.description,
  ]);
  const lines = [['Key', 'Takes', 'Default', 'Meaning'], Array(4).fill('---'), ...rows];
  return lines.map((cells) => `| ${cells.join(' | ')} |\n`).join('');
}

/** Fills the page's tables. A key goes into that of its nearest ancestor, so none can be missed. */
export function withReference(page: string): string {
  const paths = [...page.matchAll(TABLE)].flatMap((match) => match[2]!.split(', '));
  const nearestFirst = paths.toSorted((a, b) => b.length - a.length);
  const homeOf = ({ path }: Key) => nearestFirst.find((one) => path.startsWith(`${one}.`)) ?? ROOT;
  const keys = keysOf(fileSettings());
  return page.replace(TABLE, (_, begin: string, named: string, end: string) => {
    const first = named.split(', ')[0]!;
    const own = keys.filter((key) => homeOf(key) === first);
    return `${begin}\n${tableOf(own, first)}\n${end}`;
  });
}
