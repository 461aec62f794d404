import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

export const PAGES = [
  'README.md',
  ...readdirSync(join(ROOT, 'docs')).flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : [])),
];

export const readPage = (page: string) => readFileSync(join(ROOT, page), 'utf8');

/** The manual's code blocks in one language, each with its page and line. */
export function examples(language: string) {
  return PAGES.flatMap((page) =>
    [...readPage(page).matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, 'gms'))].map(
      ({ 1: text, index, input }) => ({
        place: `${page}:${input.slice(0, index).split('\n').length}`,
        text,
      }),
    ),
  );
}

export const variablesIn = (text: string) => [...new Set([...text.matchAll(/\$\{(\w+)\}/g)].map(([, name]) => name))];

export const examplesOf = (page: string, language: string) =>
  examples(language).flatMap(({ place, text }) => (place.startsWith(`docs/${page}:`) ? text : []));
