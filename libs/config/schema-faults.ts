import { closest } from 'fastest-levenshtein';
import { z } from 'zod';
import type { Fault, Path } from './build.ts';
import { configSchema } from './schema.ts';

const TYPE_NAMES: Record<string, string> = {
  string: 'text',
  int: 'a whole number',
  number: 'a whole number',
  boolean: 'true or false',
  array: 'a list, with "- " before each item',
  object: 'indented "key: value" lines',
  record: 'indented "name: value" lines',
};

/** Puts a validator's complaint into words that say what to write instead. Values are never quoted. */
export function schemaFaults(issue: z.core.$ZodIssue): Fault[] {
  const { path } = issue;
  switch (issue.code) {
    case 'unrecognized_keys': {
      const known = keysAt(path);
      return issue.keys.map((key) => ({
        path: [...path, key],
        message: `unknown key. Did you mean ${closest(key, known)}? The keys here are ${known.join(', ')}.`,
      }));
    }
    case 'invalid_type': {
      const expected = TYPE_NAMES[issue.expected] ?? issue.expected;
      if (issue.input === undefined) return [{ path, message: `missing. Add it, as ${expected}.` }];
      return [{ path, message: `${issue.input === null ? 'no value; ' : ''}expected ${expected}.` }];
    }
    case 'invalid_value':
      return [{ path, message: `use one of ${issue.values.join(', ')}.` }];
    case 'invalid_key':
      return [{ path, message: `not a valid name: ${issue.issues[0]?.message}.` }];
    default:
      return [{ path, message: `${issue.message}.` }];
  }
}

function keysAt(path: Path): string[] {
  let node = z.toJSONSchema(configSchema, { unrepresentable: 'any' }) as z.core.JSONSchema.JSONSchema;
  for (const step of path) {
    node = (node.properties?.[String(step)] ?? node.items ?? node.additionalProperties) as typeof node;
  }
  return [...new Set((node.anyOf ?? [node]).flatMap(({ properties }) => Object.keys(properties ?? {})))];
}
