import { afterAll, beforeAll, expect, inject, test } from 'vitest';
import { MariaDbServer } from '../../servers/mariadb.ts';
import { TestDatabase } from '../../support/database.ts';
import { Flow } from '../../support/flow.ts';
import { MariaDatabase } from '../../support/maria-database.ts';
import { mendAsTold } from './checks.ts';

let server: MariaDbServer;
beforeAll(async () => {
  server = await MariaDbServer.start();
});
afterAll(() => server?.stop());

async function expectSame(flow, ...queries: string[]) {
  await flow.wait();
  for (const query of queries) expect(await flow.target.query(query), query).toEqual(await flow.source.query(query));
}

test("a MariaDB source's migrations are followed, whether capture keeps up or lags", async () => {
  const source = await MariaDatabase.create(server.port);
  const flow = Flow.between('embedded', source, await TestDatabase.create(inject('servers').target));
  flow.settings.controlSchema = source.controlSchema;
  flow.subscribe([{ table: '*' }]);
  await source.query(`
    CREATE TABLE users (id int PRIMARY KEY, name varchar(5) NOT NULL, code varchar(9) UNIQUE, age int);
    CREATE TABLE other (id int PRIMARY KEY, v int);
    INSERT INTO users VALUES (1, 'ann', 'a', NULL), (2, 'bob', 'b', 2); INSERT INTO other VALUES (1, 1)`);
  await flow.start();
  await source.query("ALTER TABLE users ADD plan varchar(9) NOT NULL DEFAULT 'free' AFTER id, ADD note text");
  await expectSame(flow, 'SELECT id, plan, note FROM users ORDER BY id');

  await flow.stopServices();
  await source.query(`
    ALTER TABLE users CHANGE name full_name varchar(50) NULL; INSERT INTO users (id, full_name) VALUES (3, 'a longer name'), (4, NULL);
    ALTER TABLE users MODIFY id bigint, DROP INDEX code, MODIFY age int NOT NULL; INSERT INTO users (id, code) VALUES (5000000000, 'a');
    ALTER TABLE users DROP note, ADD score int; UPDATE users SET score = 7 WHERE id = 1;
    ALTER TABLE users RENAME COLUMN score TO points; RENAME TABLE users TO people; DELETE FROM people WHERE id = 2;
    CREATE TABLE fresh (id int PRIMARY KEY); INSERT INTO fresh VALUES (1)`);
  await flow.start();
  await expectSame(
    flow,
    'SELECT id, plan, full_name, code, age, points FROM people ORDER BY id',
    'SELECT * FROM fresh',
  );

  await source.query('ALTER TABLE other DROP v, ADD v int');
  await mendAsTold(flow, { [`${source.name}.other`]: /dropped and added again/ });
  await expectSame(flow, 'SELECT * FROM other');
});

test('migrations are followed towards MariaDB, whose DDL commits, also in the middle of a transaction', async () => {
  const target = await MariaDatabase.create(server.port);
  const source = await TestDatabase.create(inject('servers').source);
  const flow = Flow.between('embedded', source, target);
  flow.settings.controlSchema = target.controlSchema;
  flow.subscribe([{ table: '*', dropColumns: true }]);
  await source.query(`
    CREATE TYPE tone AS ENUM ('low');
    CREATE TABLE users (id int PRIMARY KEY, name varchar(5) NOT NULL, tone tone, old int); CREATE TABLE log (n int);
    INSERT INTO users VALUES (1, 'ann', 'low', 1)`);
  await flow.start();
  await source.each(
    "ALTER TABLE users ADD plan text DEFAULT 'it''s', ADD n int DEFAULT -5, ADD token text DEFAULT md5(random()::text)",
    `INSERT INTO log VALUES (1); INSERT INTO users VALUES (2, 'bob'); ALTER TABLE users RENAME id TO user_id;
     INSERT INTO users VALUES (3, 'cy'); ALTER TABLE users ALTER name TYPE varchar(50), ALTER name DROP NOT NULL, DROP old;
     INSERT INTO users VALUES (4, 'a longer name'), (5, NULL); INSERT INTO log VALUES (2)`,
    "ALTER TYPE tone RENAME VALUE 'low' TO 'deep'; ALTER TABLE log RENAME TO journal",
    'CREATE TABLE fresh (id int PRIMARY KEY); INSERT INTO fresh VALUES (1)',
  );
  await expectSame(
    flow,
    'SELECT * FROM users ORDER BY user_id',
    'SELECT * FROM journal ORDER BY n',
    'SELECT * FROM fresh',
  );

  await source.query(
    "ALTER TABLE users DROP CONSTRAINT users_pkey, ADD PRIMARY KEY (token); INSERT INTO users VALUES (1, 'twin')",
  );
  await mendAsTold(flow, { 'public.users': /its key \(user_id\) was dropped or changed/ });
  await expectSame(flow, 'SELECT * FROM users ORDER BY token');
});
