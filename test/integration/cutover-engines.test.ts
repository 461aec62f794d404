import { afterAll, beforeAll, expect, inject, test } from 'vitest';
import { MariaDbServer } from '../servers/mariadb.ts';
import { TestDatabase, uniqueName } from '../support/database.ts';
import { Flow } from '../support/flow.ts';
import { MariaDatabase } from '../support/maria-database.ts';

let server: MariaDbServer;
beforeAll(async () => {
  server = await MariaDbServer.start();
});
afterAll(() => server?.stop());

const maria = () => MariaDatabase.create(server.port);
const postgres = () => TestDatabase.create(inject('servers').source);

async function replicate(source, target, schema: string, names = { customers: 'customers', orders: 'orders' }) {
  const flow = Flow.between('embedded', source, target);
  flow.settings.controlSchema = uniqueName('asn');
  const into = target instanceof MariaDatabase ? target.name : 'public';
  flow.subscribe(
    Object.entries(names).map(([table, name]) => ({ table, target: `${into}.${name}` })),
    { agents: 1 },
  );
  await source.query(schema);
  await flow.start();
  return { cutover: (quiet = '0') => flow.json('cutover', '--yes', '--quiet', quiet) };
}

const MARIA_SHOP = `
  CREATE SEQUENCE tickets START WITH 50 NOCACHE;
  CREATE TABLE customers (id int AUTO_INCREMENT PRIMARY KEY, name varchar(20) NOT NULL DEFAULT 'it''s \\\\ DEFAULT x',
    mail varchar(20) UNIQUE, born date DEFAULT '2000-01-02', seen datetime DEFAULT CURRENT_TIMESTAMP, CHECK (name <> ''));
  CREATE TABLE orders (id bigint unsigned AUTO_INCREMENT PRIMARY KEY, customer int, total decimal(6, 2) DEFAULT -1.5,
    ticket int DEFAULT nextval(tickets) COMMENT 'CHECK (x)', FOREIGN KEY (customer) REFERENCES customers (id) ON DELETE RESTRICT);
  CREATE VIEW names AS SELECT name FROM customers;
  INSERT INTO customers (id, mail) VALUES (0, 'a'), (7, 'b'), (30, 'c'); DELETE FROM customers WHERE id = 30;
  INSERT INTO orders (customer) VALUES (7)`;

async function expectTakenOver(target, orders = 'orders', ticket = '51') {
  await target.query("INSERT INTO customers (mail) VALUES ('d')");
  await target.query(`INSERT INTO ${orders} (customer) VALUES (31)`);
  expect(await target.query('SELECT id, name, born FROM customers WHERE seen IS NOT NULL AND id > 7')).toEqual([
    { id: '31', name: "it's \\ DEFAULT x", born: '2000-01-02' },
  ]);
  expect(await target.query(`SELECT * FROM ${orders} WHERE customer = 31`)).toEqual([
    { id: '2', customer: '31', total: '-1.50', ticket },
  ]);
  expect(await target.column('SELECT id FROM customers ORDER BY id')).toEqual(['0', '7', '31']);
  await expect(target.query(`INSERT INTO ${orders} (customer) VALUES (99)`)).rejects.toThrow(/foreign key/);
  await expect(target.query("INSERT INTO customers (mail) VALUES ('a')")).rejects.toThrow(/duplicate/i);
}

test('MariaDB to MariaDB, under another name, once no transaction is open', async () => {
  const [source, target] = [await maria(), await maria()];
  const { cutover } = await replicate(source, target, MARIA_SHOP, { customers: 'customers', orders: 'sales' });
  const session = await source.session();
  await session.query('BEGIN; UPDATE orders SET total = 2');
  expect(await cutover('1')).toMatchObject({ safe: false, sourceQuiet: false });
  await session.query('ROLLBACK').finally(() => session.release());
  expect(await cutover()).toMatchObject({ problems: [], safe: true, leftBehind: [`view ${source.name}.names`] });
  expect(await cutover()).toMatchObject({ safe: true, changes: [] });
  await expectTakenOver(target, 'sales');
  await expect(target.query("INSERT INTO customers (name) VALUES ('')")).rejects.toThrow(/CONSTRAINT/);
  expect(await source.value('SELECT nextval(tickets)')).toBe('51');
});

test('MariaDB to PostgreSQL', async () => {
  const [source, target] = [await maria(), await postgres()];
  const { cutover } = await replicate(source, target, MARIA_SHOP);
  const leftBehind = [expect.stringMatching(/^check on .*customers/), `view ${source.name}.names`];
  expect(await cutover()).toMatchObject({ problems: [], safe: true, leftBehind });
  expect(await cutover()).toMatchObject({ safe: true, changes: [], leftBehind });
  await expectTakenOver(target);
});

test('PostgreSQL to MariaDB', async () => {
  const [source, target] = [await postgres(), await maria()];
  const { cutover } = await replicate(
    source,
    target,
    `CREATE SEQUENCE tickets START 50;
     CREATE TABLE customers (id serial PRIMARY KEY, name text NOT NULL DEFAULT 'it''s \\ DEFAULT x', mail varchar(20) UNIQUE,
       born date DEFAULT '2000-01-02', seen timestamp DEFAULT now(), token uuid DEFAULT gen_random_uuid(), vip boolean DEFAULT true);
     CREATE TABLE orders (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, customer int REFERENCES customers ON DELETE CASCADE,
       total numeric(6, 2) DEFAULT -1.5, ticket int DEFAULT nextval('tickets'));
     INSERT INTO customers (id, mail) VALUES (0, 'a'), (7, 'b'); SELECT setval('customers_id_seq', 30);
     INSERT INTO orders (customer) VALUES (7)`,
  );
  const leftBehind = [expect.stringContaining('gen_random_uuid() has no sure equal')];
  expect(await cutover()).toMatchObject({ problems: [], safe: true, leftBehind });
  expect(await cutover()).toMatchObject({ problems: [], safe: true, leftBehind });
  await expectTakenOver(target);
  await target.query('DELETE FROM customers WHERE vip');
  expect(await target.rows('orders')).toEqual([]);
});
