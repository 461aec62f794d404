import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { parseConfig } from '../../libs/config/read-file.ts';
import { examples, PAGES, ROOT, readPage, variablesIn } from '../support/docs.ts';

const url = 'postgres://host/name';
const map = (subscriptions) => ({ shop_to_ods: { source: 'shop', target: 'ods', subscriptions } });

/** A whole file around an example that shows a part of one: top-level keys, rules, or a chart's values. */
function completed(example) {
  const part = Array.isArray(example) ? { subscriptions: example } : (example.config ?? example);
  const { subscriptions = [{ table: 't' }], tables, ...top } = part;
  if (tables) top.publications = { events: { source: 'shop', tables } };
  const hasSenders = top.databases && ['queueMaps', 'publications', 'bidirectional', 'peers'].some((key) => top[key]);
  const databases = { shop: url, ods: url, ...top.databases };
  return hasSenders ? top : { broker: 'amqp://host', queueMaps: map(subscriptions), ...top, databases };
}

test.each(examples('yaml').filter(({ text }) => !text.includes('apiVersion:')))(
  'the settings at $place are valid',
  ({ text }) => {
    const schemes = { BROKER: 'amqp', REDIS: 'redis', KAFKA: 'kafka' };
    const environment = Object.fromEntries(
      variablesIn(text).map((name) => [
        name,
        name.endsWith('_URL') ? `${schemes[name.split('_')[0]] ?? 'postgres'}://host/name` : 'a-secret-of-some-length',
      ]),
    );
    const { queueMaps, publications } = parseConfig(stringify(completed(parse(text))), 'qrelay.yaml', environment);
    expect(queueMaps.length + publications.length).toBeGreaterThan(0);
  },
);

test('every link in the manual leads somewhere, and every page is in the README', () => {
  const anchorsOf = (page: string) =>
    [...readPage(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = PAGES.flatMap((page) =>
    [...readPage(page).matchAll(/\]\((?!https?:)([^)#\s]*)(?:#([^)]*))?\)/g)].flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return existsSync(join(ROOT, target)) && (!anchor || anchorsOf(target).includes(anchor)) ? [] : `${page} ${link}`;
    }),
  );
  expect(broken).toEqual([]);
  expect(PAGES.slice(1).filter((page) => !readPage('README.md').includes(`(${page}`))).toEqual([]);
});
