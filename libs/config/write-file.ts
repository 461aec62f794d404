import { stringify } from 'yaml';
import { redact } from '../runtime/redact.ts';
import type { Settings } from './read-file.ts';
import { isSecretAt } from './secrets.ts';

/** These may stand in a file as long as they hold no password. Any other secret is one as a whole. */
const SERVER_URL = /^(?!https?:)\w+:\/\//i;

export const variableFor = (...path: string[]) => path.join('_').toUpperCase().replace(/\W/g, '_');

/** Writes a configuration file. Each secret becomes a reference to one of the `variables`. */
export function toYaml(settings: Settings): { yaml: string; variables: string[] } {
  const variables: string[] = [];
  const hide = (value: unknown, path: string[]): unknown => {
    if (Array.isArray(value)) return value.map((item, i) => hide(item, [...path, String(i + 1)]));
    if (value !== null && typeof value === 'object')
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, hide(item, [...path, key])]));
    if (typeof value !== 'string' || !isSecretAt(path)) return value;
    const isUrl = SERVER_URL.test(value);
    if (/^\$\{\w+\}$/.test(value) || (isUrl && !holdsPassword(value))) return value;
    const words = path.filter((key) => key !== 'databases' && key !== 'url');
    variables.push(variableFor(...words, ...(isUrl ? ['url'] : [])));
    return `\${${variables.at(-1)}}`;
  };
  return { yaml: stringify(hide(settings, []), { lineWidth: 0, aliasDuplicateObjects: false }), variables };
}

function holdsPassword(url: string): boolean {
  const literal = url.replace(/:\$\{\w+\}@/, '@').replace(/\w+=\$\{\w+\}/g, '');
  return redact(literal) !== literal || /:\/\/[^/]*:.*@/s.test(literal);
}
