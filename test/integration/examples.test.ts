import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import type { TestDatabase } from '../support/database.ts';
import { examples, PAGES, readPage } from '../support/docs.ts';
import { firstOf } from '../support/extent.ts';
import { Flow } from '../support/flow.ts';
import { Qrelay } from '../support/qrelay.ts';

const SHOP = `CREATE TABLE orders (id int PRIMARY KEY, region text, state text); CREATE TABLE accounts (id int PRIMARY KEY, balance numeric);
  INSERT INTO orders VALUES (1, 'north', 'new'); INSERT INTO accounts VALUES (1, 0)`;

const wholeFiles = examples('yaml').filter(
  ({ place, text }) => /^(README|docs\/topologies)/.test(place) && /^databases:/m.test(text),
);

test.each(firstOf(1, wholeFiles))(
  "the file at $place runs as it stands, and the manual's queries work on it",
  async ({ text }) => {
    const flow = await Flow.create('embedded');
    const file = parse(text);
    const databases = new Map<string, TestDatabase>();
    for (const [name, url] of Object.entries<string>(file.databases))
      databases.set(name, await flow.addDatabase(url.slice(2, -1)));
    const maps = Object.values<{ source: string; target: string }>(file.queueMaps ?? {});
    const fed = maps.filter(({ target }) => target !== maps[0].source).map(({ target }) => target);
    const sources =
      maps.length > 0
        ? new Set(maps.map(({ source }) => source).filter((name) => !fed.includes(name)))
        : [[...databases.keys()][0]];
    for (const name of sources) await databases.get(name).query(SHOP);
    writeFileSync(join(flow.folder, 'qrelay.yaml'), text);
    await flow.start();
    const [first, last] = [[...databases.values()][0], [...databases.values()].at(-1)];
    await first.query("INSERT INTO orders VALUES (2, 'north', 'new')");
    await flow.ok('wait');
    expect(await last.value('SELECT count(*) FROM orders WHERE id = 2')).toBe('1');
    await flow.ok('diff');
    for (const query of examples('sql').filter(({ place }) => /control-tables|monitoring/.test(place)))
      await (query.text.includes('ibmqrep_signal') ? first : last).query(query.text);
    await flow.stopServices();
    await flow.ok('teardown', '--yes');
  },
);

test('every command and option that the manual shows exists', async () => {
  const help = async (words: string[]) => (await new Qrelay([...words, '--help']).result()).stdout;
  const shown = [
    ...examples('sh').flatMap(({ text }) => text.match(/^qrelay [^#|\n]*/gm) ?? []),
    ...PAGES.flatMap((page) => readPage(page).match(/(?<=`)qrelay [a-z][^`\n]*(?=`)/g) ?? []),
  ];
  const helps = new Map([['', await help([])]]);
  const unknown = [];
  for (const line of shown) {
    let path = '';
    for (const word of line.trim().split(/ +/).slice(1)) {
      const commands = helps.get(path).split('Commands:')[1];
      if (!commands || !/^[a-z-]+$/.test(word) || word.startsWith('-')) break;
      if (!new RegExp(`(\n  |\\|)${word}[ |]`).test(commands)) unknown.push(`${word} in ${line}`);
      path = `${path} ${word}`.trim();
      if (!helps.has(path)) helps.set(path, await help(path.split(' ')));
    }
    for (const option of line.match(/(?<= )--[a-z-]+/g) ?? [])
      if (!helps.get(path).includes(option)) unknown.push(`${option} in ${line}`);
  }
  expect(shown.length).toBeGreaterThan(50);
  expect(unknown).toEqual([]);
});
