import { afterAll, beforeAll, expect, inject, test } from 'vitest';
import { MariaDbServer } from '../servers/mariadb.ts';
import { TestDatabase, uniqueName } from '../support/database.ts';
import { Flow } from '../support/flow.ts';
import { MariaDatabase } from '../support/maria-database.ts';

let server: MariaDbServer;
beforeAll(async () => {
  server = await MariaDbServer.start();
});
afterAll(() => server.stop());

const ENGINES = {
  maria: {
    create: () => MariaDatabase.create(server.port),
    time: 'datetime(3)',
    bytes: 'varbinary(9)',
    blob: "x'00ff'",
  },
  postgres: {
    create: () => TestDatabase.create(inject('servers').source),
    time: 'timestamptz(3)',
    bytes: 'bytea',
    blob: "'\\x00ff'",
  },
};

test.for([
  ['postgres', 'maria'],
  ['maria', 'postgres'],
  ['maria', 'maria'],
] as const)('from %s to %s, only real damage is found, and it is repaired', async ([from, to]) => {
  const { time, bytes, blob } = ENGINES[from];
  const flow = Flow.between('embedded', await ENGINES[from].create(), await ENGINES[to].create());
  const { source, target } = flow;
  Object.assign(flow.settings, { controlSchema: uniqueName('asn'), jobs: { chunkRows: 100 } });
  flow.subscribe([{ table: '*.*' }]);
  const columns = `yes boolean, amount decimal(9, 3), ratio float4, code char(5), note text, moment ${time}, data ${bytes}`;
  const values = `true, 1.5, 0.1, 'ab', 'tab\tand\bé', '2024-05-06 00:00:00.25', ${blob}`;
  const ids = Array.from({ length: 300 }, (_, i) => i + 1);
  await source.query(`CREATE TABLE numbered (id int PRIMARY KEY, ${columns});
    CREATE TABLE named (name varchar(9), day date, ${columns}, PRIMARY KEY (name, day));
    CREATE TABLE loose (id int, ${columns});
    INSERT INTO numbered VALUES ${ids.map((id) => `(${id}, ${values})`)};
    INSERT INTO named VALUES ('a', '2024-01-01', ${values}), ('B', '2024-01-01', ${values});
    INSERT INTO loose VALUES (1, ${values}), (1, ${values}), (NULL, ${values})`);
  await flow.start();
  const before = await Promise.all(['numbered', 'named', 'loose'].map((table) => target.rows(table)));

  await target.query(`DELETE FROM numbered WHERE id = 7; UPDATE numbered SET note = NULL WHERE id = 150;
    UPDATE numbered SET ratio = 0.1000001 WHERE id = 299; UPDATE named SET name = 'b' WHERE name = 'B';
    UPDATE named SET yes = '0' WHERE name = 'a'; DELETE FROM loose WHERE id = 1; INSERT INTO loose SELECT * FROM loose`);
  const [{ differences }] = JSON.parse(await flow.ok('diff', '--repair', '--json'));
  const found = differences.map(({ subscription, kind, copies, key, source }) =>
    [
      subscription.split('.')[1],
      String(key.name ?? key.id),
      kind,
      kind === 'changed' ? Object.keys(source) : copies,
    ].join(' '),
  );
  expect(found.sort()).toEqual([
    'loose 1 missing 2',
    'loose null extra 1',
    'named B missing 1',
    'named a changed yes',
    'named b extra 1',
    'numbered 150 changed note',
    'numbered 299 changed ratio',
    'numbered 7 missing 1',
  ]);
  expect(await Promise.all(['numbered', 'named', 'loose'].map((table) => target.rows(table)))).toEqual(before);
  expect(await flow.ok('diff')).toContain('the same, in 305 rows');
});
