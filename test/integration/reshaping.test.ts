import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { takeMessages } from '../support/consumers.ts';
import { Flow } from '../support/flow.ts';
import { until } from '../support/qrelay.ts';
import { addExits, MASK_KEY, rulesFor, statesOf } from '../support/reshaping.ts';

const LARGE = "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 200) n)";

test('hidden values reach no message, spill, exception or log, even once their columns are renamed', async () => {
  const people = ['people', 'renamed', 'reused', 'swapped', 'unlisted', 'altered'];
  const flow = await Flow.create(
    'broker',
    people
      .map(
        (table) => `CREATE TABLE ${table} (id int PRIMARY KEY, note text, email text, pin text, age text);
          INSERT INTO ${table} VALUES (1, 'loaded', 'SECRET1', 'SECRET2', '30');`,
      )
      .join(''),
  );
  const { source, target } = flow;
  const hiding = { excludeColumns: ['pin', 'age'], mask: { email: 'hash' } };
  flow.settings.maskKey = MASK_KEY;
  flow.subscribe([
    { table: 'people', ...hiding, where: 'CAST(age AS INTEGER) >= 18', okSqlStates: ['22P02'] },
    {
      table: 'people',
      name: 'parked',
      target: 'parked',
      ...hiding,
      mask: { email: 'redact', note: { expression: 'left(note, 2)' } },
    },
    { table: 'unlisted', columns: ['id', 'note'] },
    { table: 'altered', ...hiding, rename: { id: 'n' }, derive: { pin: "'mine'" }, dropColumns: true },
    { table: 'altered', name: 'kept', target: 'kept', ...hiding, operations: ['insert', 'update'] },
    { table: 'altered', name: 'latest', target: 'latest', ...hiding, type: 'ccd', ccd: { beforePrefix: 'x' } },
    { table: '(re|sw|new_).*', match: 'regex', except: ['new_not.*'], ...hiding, derive: { twice: '2 * id' } },
  ]);
  const [capture, apply] = await flow.start();
  await flow.ok('stop', `${flow.map}/parked`);
  await apply.kill('SIGTERM');

  await source.each(
    `INSERT INTO people VALUES (2, ${LARGE}, 'SECRET3', 'SECRET4', '17'), (3, 'bad', 'SECRET5', 'SECRET6', 'SECRET7')`,
    "UPDATE people SET age = '18' WHERE id = 2",
    "UPDATE people SET age = '3', note = 'SECRET8' WHERE id = 1",
    "ALTER TABLE renamed RENAME email TO mail; INSERT INTO renamed VALUES (2, '', 'SECRET9')",
    "ALTER TABLE reused RENAME pin TO old_pin; ALTER TABLE reused ADD pin text; INSERT INTO reused VALUES (2, '', '', 'SECRET10')",
    ...['swapped', 'unlisted'].map(
      (
        table,
      ) => `ALTER TABLE ${table} RENAME note TO x; ALTER TABLE ${table} RENAME email TO note; ALTER TABLE ${table} RENAME x TO email;
        INSERT INTO ${table} VALUES (2, '', 'SECRET11')`,
    ),
    "CREATE TABLE new_one (LIKE people INCLUDING ALL); INSERT INTO new_one VALUES (1, 'new', 'SECRET12', 'SECRET13')",
    'CREATE TABLE new_not (LIKE people INCLUDING ALL)',
  );
  await capture.logged(/unlisted is out of sync/);
  await capture.kill();
  const again = flow.spawn('capture');
  await source.each(
    ...['reused', 'swapped', 'unlisted'].map(
      (table) => `INSERT INTO ${table} VALUES (3, '', ${table === 'reused' ? "''," : ''} 'SECRET14')`,
    ),
  );
  await source.query("INSERT INTO people VALUES (4, 'the last', NULL, NULL, '40')");
  const queued: string[] = [];
  await flow.withChannel(async (channel) => {
    // Closing the channel gives them back.
    await channel.consume(flow.queue, ({ content }) => queued.push(content.toString('latin1')));
    await until(() => ['the last', 'new_one'].every((word) => queued.some((text) => text.includes(word))));
  });
  expect(queued.join().match(/SECRET\d+/g)).toBeNull();

  const applying = flow.spawn('apply');
  await until(
    async () =>
      (await statesOf(flow))['public.new_one'] === 'A' &&
      target.value('SELECT 1 FROM new_one, people WHERE people.id = 4'),
  );
  expect(await target.column("SELECT id || ' ' || length(note) FROM people ORDER BY 1")).toEqual(['2 6400', '4 8']);
  expect(await target.rows('new_one')).toEqual([expect.stringMatching(/^\(1,new,[0-9a-f]{64},2\)$/)]);
  expect(await flow.exceptions('reason, after_row')).toEqual([
    { reason: 'OKSQLSTATE', after_row: expect.stringMatching(/^\{"id": ?"3"\}$/) },
  ]);
  const states = await statesOf(flow);
  for (const table of people.slice(1, 5))
    expect(states[`public.${table}`]).toMatch(/^I .*no longer fits, since \w+ was renamed/);
  expect(states).not.toHaveProperty(['public.new_not']);

  await source.each(
    'ALTER TABLE altered RENAME note TO remark',
    'ALTER TABLE altered ADD rank int DEFAULT 7',
    'ALTER TABLE altered ALTER rank TYPE bigint',
    "INSERT INTO altered VALUES (2, 'b', NULL, 'SECRET15', NULL, 5000000000)",
    'UPDATE altered SET rank = 1 WHERE id = 2',
    'DELETE FROM altered WHERE id = 1',
    'ALTER TABLE altered ADD luck float DEFAULT 1 + floor(random())',
  );
  await until(() => target.value('SELECT luck FROM altered').catch(() => null));
  expect(await target.rows('altered')).toEqual(['(2,b,,mine,1,1)']);
  expect(await target.column('SELECT id FROM kept ORDER BY 1')).toEqual(['1', '2']);
  await again.logged(/kept is out of sync: the log lacks the values of .*luck/);
  expect(
    await target.column("SELECT concat_ws(' ', id, remark, xremark, ibmsnap_operation) FROM latest ORDER BY 1"),
  ).toEqual(['1 loaded loaded D', '2 b I']);

  const diff = await flow.cli('diff', '--repair');
  expect(diff.output).toMatch(/rule hides may have another name/);
  expect(await target.value("SELECT count(*) FROM asn.qrelay_spill WHERE subname = 'parked'")).not.toBe('0');
  const dump = await target.tool('pg_dump', ['--data-only']);
  const everything = [dump, diff.output, ...[capture, again, apply, applying].map(({ stderr }) => stderr)].join();
  expect(everything.match(new RegExp(`SECRET\\d+|${Buffer.from('SECRET').toString('hex')}`, 'g'))).toBeNull();
});

test('exits and SQL run in order, and bad data is an exception until its row is mended', async () => {
  const flow = await Flow.create(
    'embedded',
    `CREATE TABLE t (id int PRIMARY KEY, word text, n text); INSERT INTO t VALUES (1, 'a', '1'), (2, 'drop', '2'), (3, 'c', '3')`,
  );
  const { source, target } = flow;
  await target.query(`CREATE TABLE notes (at serial, note text);
    CREATE PROCEDURE p(INOUT op int, sent text, lsn bytea, at timestamp, xid int, id int, word text) LANGUAGE plpgsql AS
      $$ BEGIN op := CASE WHEN word = 'drop' AND op = 32 THEN 100 ELSE 0 END; END $$`);
  addExits(flow, {
    first: `export default {
      functions: { shout: (word) => word && word.toUpperCase() + '!' },
      row: (row) => (row.word === 'drop' ? null : { ...row, word: row.word + '1' }) }`,
    second: `import { appendFileSync } from 'node:fs';
      export const row = (row) => { if (row.word === 'boom1') throw new Error('no ' + row.word); return { ...row, word: row.word + '2' } };
      export const beforeCommit = ({ sql, rows }) => sql\`INSERT INTO notes (note) VALUES (\${'rows ' + rows.exited})\`;
      export const afterCommit = ({ rows }) => appendFileSync('commits', rows.exited + '\\n');`,
  });
  const note = (value: string) => `INSERT INTO notes (note) VALUES (${value})`;
  const rules = {
    exited: {
      columns: ['id', 'word'],
      derive: { loud: 'shout(word)' },
      exits: ['first', 'second'],
      okSqlStates: ['38000'],
    },
    latest: { columns: ['id', 'word'], type: 'ccd', exits: ['first'] },
    numbers: { cast: { n: 'integer' }, okSqlStates: ['22P02'] },
    filtered: { where: 'n::int > 0', okSqlStates: ['22P02'] },
    adaptive: { type: 'adaptive' },
    p: { type: 'procedure', columns: ['id', 'word'] },
    noted: {
      sql: {
        insert: note("'+' || :id"),
        update: note(":OLD.word || '>' || :word"),
        delete: note("'-' || :word"),
        transaction: note("'end'"),
      },
    },
  };
  flow.subscribe(rulesFor('t', rules));
  const [service] = await flow.start();
  expect(await target.rows('exited')).toEqual(['(1,a12,A!)', '(3,c12,C!)']);
  await target.query("DELETE FROM adaptive WHERE id = 1; INSERT INTO adaptive VALUES (4, 'in the way')");

  await source.query(`UPDATE t SET word = 'drop' WHERE id = 1; UPDATE t SET word = $$'); --$$ WHERE id = 2;
    INSERT INTO t VALUES (4, 'd', '4'), (5, 'e', '5'); DELETE FROM t WHERE id = 5`);
  await flow.wait();
  expect(await target.rows('exited')).toEqual([`(2,"'); --12","'); --!")`, '(3,c12,C!)', '(4,d12,D!)']);
  expect(await target.column('SELECT id || ibmsnap_operation FROM latest ORDER BY 1')).toEqual([
    '1D',
    '2U',
    '3I',
    '4I',
    '5D',
  ]);
  expect(await target.rows('adaptive')).toEqual(await source.rows('t'));
  expect(await target.column('SELECT note FROM notes ORDER BY at')).toEqual([
    'a>drop',
    "drop>'); --",
    '+4',
    '+5',
    '-e',
    'end',
    'rows 5',
  ]);
  await until(() => readFileSync(join(flow.folder, 'commits'), { encoding: 'utf8', flag: 'a+' }) === '5\n');
  expect(await flow.exceptions('subname, reason')).toEqual([{ subname: 'p', reason: 'NOTFOUND' }]);

  await source.query("UPDATE t SET word = 'boom', n = 'many' WHERE id = 3");
  await flow.wait();
  const open = () =>
    target.column("SELECT subname FROM asn.ibmqrep_exceptions WHERE status = 'open' AND subname <> 'p' ORDER BY 1");
  expect(await open()).toEqual(['exited', 'filtered', 'numbers']);
  await flow.cli('exceptions', 'retry', '--all');
  expect(await open()).toEqual(['exited', 'filtered', 'numbers']);
  for (const table of await open())
    expect(await target.value(`SELECT left(word, 1) FROM ${table} WHERE id = 3`)).toBe('c');
  expect(service.stderr).not.toMatch(/boom|many/);

  await source.query("UPDATE t SET word = 'mended', n = '33' WHERE id = 3");
  await flow.wait();
  await flow.cli('exceptions', 'retry', '--all');
  expect(await open()).toEqual([]);
  for (const table of ['numbers', 'filtered']) expect(await target.rows(table)).toEqual(await source.rows('t'));
  expect(await flow.ok('diff')).toMatch(/latest is left out/);
  expect(await flow.cli('diff', 'latest')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('nothing was compared'),
  });
  expect(await flow.ok('job', 'list', '--limit', '2')).toMatch(/diff +not-compared .*\n.*diff +same/);

  flow.subscribe(rulesFor('t', { ...rules, filtered: { where: 'id > 2', rename: { n: 'm' } } }));
  expect((await flow.cli('setup')).output).toMatch(/`where` of filtered has changed.*refresh/s);
  await flow.ok('refresh', `${flow.map}/filtered`, '--yes');
  await source.query("INSERT INTO t VALUES (0, 'out', '1'), (9, 'in', '9')");
  await flow.wait();
  expect(await target.column('SELECT m FROM filtered ORDER BY id')).toEqual(['33', '4', '9']);
});

test('setup names every mistake in the rules at once, and changes nothing', async () => {
  const flow = await Flow.create('embedded', 'CREATE TABLE t (id int PRIMARY KEY, amount numeric, word text)');
  const mistakes: [object, RegExp][] = [
    [
      { where: 'id > 0 AND amont > 1' },
      /where: There is no column amont, at character 12:\s+id > 0 AND amont > 1\n\s+\^\s+Did you mean amount/,
    ],
    [{ derive: { x: 'amount +' } }, /derive\.x: .*character 9/],
    [{ where: "$OPERATION = 'I'" }, /Use `changeWhere`/],
    [{ mask: { wrd: 'null' } }, /mask: There is no column wrd/],
    [{ mask: { id: 'redact' } }, /mask\.id: it is in the key/],
    [{ mask: { word: 'hash' } }, /Set `maskKey:`/],
    [{ excludeColumns: ['id'] }, /key column id does not reach/],
    [{ rename: { word: 'amount' } }, /Two columns would be called amount/],
    [{ cast: { word: 'wibble' } }, /cast\.word: /],
    [{ defaults: { amount: 'lots' } }, /"lots" is not a value/],
    [{ derive: { x: '%GETCOL(a, nowhere, b, id)' } }, /no table nowhere/],
    [{ exits: ['absent'] }, /no exit "absent"/],
    [{ sql: { insert: 'SELECT :nothing' } }, /sql\.insert: There is no column nothing/],
    [{ type: 'procedure' }, /no procedure public\.m13 with 8 parameters/],
    [{ type: 'summary', summary: { groupBy: { id: 'id' }, sum: { s: 'word' } } }, /cannot be added up/],
    [{ type: 'consolidate', consolidate: 'one-to-one' }, /m15\.word is cleared/],
  ];
  flow.subscribe(rulesFor('t', Object.fromEntries(mistakes.map(([rule], i) => [`m${i}`, rule]))));
  await flow.target.query('CREATE TABLE m15 (id int PRIMARY KEY, amount numeric, word text NOT NULL)');
  const { code, output } = await flow.cli('setup');
  expect(code).not.toBe(0);
  for (const [, message] of mistakes) expect.soft(output).toMatch(message);
  const [text, caret] = /^(.*amont > 1)\n(.*)/m.exec(output).slice(1);
  expect(caret.indexOf('^')).toBe(text.indexOf('amont'));
  expect(await flow.target.tables()).toEqual(['public.m15']);
});

test('a publication and its snapshot have the same filter and masks, and wait rather than show a renamed column', async () => {
  const flow = await Flow.create(
    'broker',
    `CREATE TABLE t_1 (id int PRIMARY KEY, n int, card text, pin text); CREATE TABLE t_2 (id int PRIMARY KEY); CREATE TABLE t_10 (id int);
     INSERT INTO t_1 VALUES (1, 1, 'SECRET11', 'SECRET'), (2, 20, 'SECRET22', 'SECRET'); INSERT INTO t_2 VALUES (1)`,
  );
  const { source } = flow;
  const rule = {
    table: 't\\__',
    match: 'like',
    except: ['%2'],
    where: 'n > 10',
    mask: { card: { keepLast: 2 } },
    skipUnchanged: true,
    ignoreMarked: ['purge'],
  };
  const publish = (...excludeColumns: string[]) =>
    flow.publish({ format: 'json', snapshot: true, beforeValues: true, tables: [{ ...rule, excludeColumns }] });
  const seen: string[] = [];
  const take = (count: number) =>
    until(async () => {
      for (const { text } of await takeMessages(flow))
        for (const { op, before, after } of JSON.parse(text).changes ?? [])
          if (before ?? after)
            seen.push([op, ...Object.values({ ...before }), ...Object.values({ ...after })].join(' '));
      return seen.length >= count;
    });
  publish('pin');
  await flow.ok('setup');
  const capture = flow.spawn('capture');
  await take(1);
  await source.each(
    "UPDATE t_1 SET pin = 'SECRET again'",
    'UPDATE t_1 SET n = 21 - n',
    "SELECT pg_logical_emit_message(true, 'qrelay', 'purge'); INSERT INTO t_1 VALUES (3, 30)",
    'UPDATE t_1 SET n = 22 WHERE id = 1',
  );
  await take(4);
  expect(seen.splice(0)).toEqual([
    'read 2 20 ******22',
    'insert 1 20 ******11',
    'delete 2 20 ******22',
    'update 1 20 ******11 1 22 ******11',
  ]);
  await flow.wait();

  await source.query(
    "ALTER TABLE t_1 RENAME pin TO old_pin; ALTER TABLE t_1 ADD pin text; INSERT INTO t_1 VALUES (4, 40, NULL, 'SECRET')",
  );
  await capture.logged(/may have another name by now/);
  expect(await flow.ok('setup')).not.toMatch(/Update the settings/);
  publish('pin', 'old_pin');
  await flow.ok('setup');
  await take(1);
  expect(seen).toEqual(['insert 4 40 ']);
});

test('a change that a rule cannot follow stops its table alone, until the rule is mended and the table refreshed', async () => {
  const flow = await Flow.create(
    'embedded',
    `CREATE TABLE early (id int PRIMARY KEY, pin text); INSERT INTO early VALUES (1, 'SECRET');
     CREATE TABLE t (id int PRIMARY KEY, a int, b int); INSERT INTO t VALUES (1, 2, 3);
     CREATE TABLE parts (id int PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE low PARTITION OF parts FOR VALUES FROM (0) TO (9);
     CREATE TABLE high PARTITION OF parts DEFAULT; INSERT INTO parts VALUES (1), (2), (10), (11)`,
  );
  const { source, target } = flow;
  const subscribe = (hidden: string[], summed: string, renamed: string) =>
    flow.subscribe([
      { table: 'early', excludeColumns: hidden },
      ...rulesFor('t', { summed: { derive: { total: summed } }, renamed: { rename: { [renamed]: 'mine' } } }),
      ...rulesFor('parts', { trail: { type: 'audit', errorAction: 'disable' } }),
      { table: 'parts', where: 'id % 2 = 0' },
    ]);
  subscribe(['pin'], 'id + b', 'a');
  await flow.ok('setup');
  await source.query('ALTER TABLE early RENAME pin TO old_pin; ALTER TABLE early ADD pin text');
  flow.spawn('run');
  const areAt = (wanted: Record<string, RegExp>) =>
    until(async () => {
      const states = await statesOf(flow);
      return Object.entries(wanted).every(([name, state]) => state.test(states[name]));
    });
  await areAt({ 'public.early': /^I/, summed: /^A/, renamed: /^A/, trail: /^A/, 'public.parts': /^A/ });
  expect(await target.rows('early')).toEqual([]);

  await source.each(
    'ALTER TABLE t DROP b',
    'UPDATE t SET a = 4',
    'ALTER TABLE t RENAME a TO c',
    'UPDATE t SET c = 5',
    'TRUNCATE low',
  );
  await areAt({
    summed: /since b was dropped/,
    renamed: /since a was renamed to c/,
    trail: /partition public.low was truncated/,
  });
  expect(await target.rows('parts')).toEqual(['(10)']);
  expect(await target.column('SELECT DISTINCT audtype FROM trail')).toEqual(['RR']);

  subscribe(['pin', 'old_pin'], 'id + c', 'c');
  await flow.ok('refresh', flow.map, '--yes');
  await source.query("INSERT INTO early VALUES (2, 'SECRET'); INSERT INTO t VALUES (2, 6)");
  await flow.wait();
  expect(await target.rows('early')).toEqual(['(1)', '(2)']);
  expect(await target.column("SELECT total || ' ' || mine FROM summed JOIN renamed USING (id) ORDER BY id")).toEqual([
    '6 5',
    '8 6',
  ]);
});

// PostgreSQL logs stored generated columns from version 18 on.
test('a column that is computed from a hidden one gives nothing away', async () => {
  const flow = await Flow.create(
    'broker',
    'CREATE TABLE people (id int PRIMARY KEY, loud text GENERATED ALWAYS AS (upper(email)) STORED, email text)',
  );
  const [rule, published] = [{ table: 'people', mask: { email: 'redact' } }, `${flow.queue}.json`];
  flow.subscribe(
    [rule],
    {},
    { publications: { events: { source: 'from', queue: published, format: 'json', tables: [rule] } } },
  );
  await flow.ok('setup');
  await flow.source.query("INSERT INTO people (id, email) VALUES (1, 'secret')");
  await flow.source.query('ALTER TABLE people ADD again text GENERATED ALWAYS AS (lower(email)) STORED');
  await flow.source.query(
    "UPDATE people SET email = 'secret too'; INSERT INTO people (id, email) VALUES (424242424, 'secret')",
  );
  flow.spawn('capture');
  for (const queue of [flow.queue, published]) {
    let text = '';
    await until(async () => {
      text += (await takeMessages(flow, queue)).map((message) => message.text).join();
      return text.includes('424242424');
    });
    expect(text).not.toMatch(/secret/i);
  }
});
