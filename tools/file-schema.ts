import { z } from 'zod';
import { configSchema } from '../libs/config/schema.ts';

export type JsonSchema = z.core.JSONSchema.JSONSchema;

/** A setting in its full form, with the other forms that the validator turns into that. */
export type Setting = JsonSchema & { shortForms?: string[]; aliases?: string[] };

const SAMPLES = { string: 'text', number: 1, boolean: true, null: null, item: {} };
const LETTERS = [...'ABCDEFGHIJKLMNOPQRSTUVWXYZ'];

/** What the validator takes. Its preprocessors are code, so they are asked which other forms they convert. */
export function fileSettings(): Setting {
  return z.toJSONSchema(configSchema, {
    target: 'draft-7',
    io: 'input',
    unrepresentable: 'any',
    override({ zodSchema, jsonSchema }) {
      const { def } = zodSchema._zod;
      if (def.type === 'default') jsonSchema.default = def.defaultValue;
      if (def.type !== 'pipe') return;
      if (def.in._zod.def.type !== 'transform') {
        // The second stage may take less than the first, which alone has been described.
        if (def.out._zod.def.type === 'string') Object.assign(jsonSchema, { type: 'string', anyOf: undefined });
        return;
      }
      const converts = (sample: unknown) => z.parse(def.in, sample) !== sample;
      jsonSchema.shortForms = Object.entries(SAMPLES).flatMap(([form, sample]) => (converts(sample) ? form : []));
      if (jsonSchema.enum) jsonSchema.aliases = LETTERS.filter((letter) => z.safeParse(zodSchema, letter).success);
    },
  });
}

/** The same schema with each of its direct parts replaced. */
export function withParts(schema: Setting, replace: (part: Setting, key?: string) => JsonSchema): Setting {
  const { properties, additionalProperties, propertyNames, items, anyOf } = schema;
  return {
    ...schema,
    ...(properties && {
      properties: Object.fromEntries(
        Object.entries(properties).map(([key, part]) => [key, replace(part as Setting, key)]),
      ),
    }),
    ...(additionalProperties && { additionalProperties: replace(additionalProperties as Setting) }),
    ...(propertyNames && { propertyNames: replace({ ...(propertyNames as Setting), shortForms: [] }) }),
    ...(items && { items: replace(items as Setting) }),
    ...(anyOf && { anyOf: anyOf.map((choice) => replace(choice)) }),
  };
}

const VARIABLE = String.raw`\$\{\w+\}`;
const TEXT_FORMS: Record<string, string> = {
  integer: String.raw`\d+`,
  boolean: inAnyCase('true|false|yes|no|on|off|y|n|1|0|enabled|disabled'),
};

function inAnyCase(pattern: string): string {
  return pattern.replace(/[a-z]/gi, (letter) => `[${letter.toLowerCase()}${letter.toUpperCase()}]`);
}

/** An editor sees the file before its variables are filled in, and before its short forms are spelt out. */
function asWritten(setting: Setting): JsonSchema {
  const { shortForms = [], aliases = [], description, default: fallback, ...full } = withParts(setting, asWritten);
  const spellings = full.enum ? inAnyCase([...full.enum, ...aliases].join('|')) : TEXT_FORMS[String(full.type)];
  const others = shortForms.includes('item')
    ? [full.items as JsonSchema]
    : shortForms.map((type) => ({ type }) as JsonSchema);
  if (spellings) others.push({ type: 'string', pattern: `^(${spellings})$|${VARIABLE}` });
  if (full.pattern) others.push({ type: 'string', pattern: VARIABLE });
  return { description, default: fallback, ...(others.length > 0 ? { anyOf: [full, ...others] } : full) };
}

export const editorSchema = (): JsonSchema => ({ title: 'qrelay.yaml', ...asWritten(fileSettings()) });
