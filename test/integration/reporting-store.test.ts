import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { firstOf } from '../support/extent.ts';
import { Flow } from '../support/flow.ts';
import { pagila } from '../support/outside-data.ts';
import { until } from '../support/qrelay.ts';
import { seededIntegers } from '../support/random.ts';
import { MASK_KEY } from '../support/reshaping.ts';
import { keepWriting } from '../support/writer.ts';

const docs = (path: string) => readFileSync(new URL(`../../docs/${path}`, import.meta.url), 'utf8');
const EXAMPLE = docs('examples/reporting.yaml');

/** The source's own record of what happens to payments. A row that moves between partitions is deleted and inserted. */
const WITNESS = `
  CREATE TABLE witness (n serial, kind text, payment_id int, customer_id int, amount numeric(5,2));
  CREATE FUNCTION witness() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    IF TG_OP <> 'INSERT' THEN INSERT INTO witness VALUES
      (DEFAULT, CASE TG_OP WHEN 'UPDATE' THEN 'UB' ELSE 'DL' END, OLD.payment_id, OLD.customer_id, OLD.amount); END IF;
    IF TG_OP <> 'DELETE' THEN INSERT INTO witness VALUES
      (DEFAULT, CASE TG_OP WHEN 'UPDATE' THEN 'UP' ELSE 'PT' END, NEW.payment_id, NEW.customer_id, NEW.amount); END IF;
    RETURN NULL;
  END $$;
  CREATE TRIGGER witness AFTER INSERT OR UPDATE OR DELETE ON payment FOR EACH ROW EXECUTE FUNCTION witness()`;

const CUSTOMERS = `(
  SELECT customer_id, first_name, masked, encode(hmac(email, '${MASK_KEY}', 'sha256'), 'hex'), address_id,
         initcap(first_name COLLATE "C") || ' ' || masked, district
    FROM customer JOIN address USING (address_id), rpad(left(last_name, 1), length(last_name), '*') masked
   WHERE activebool AND active = 1) c`;
const TAKINGS = '(SELECT date(payment_date), staff_id, sum(amount), count(*) FROM payment GROUP BY 1, 2) t';

function randomWork(below: (bound: number) => number) {
  const customer = () => `customer_id = ${1 + below(30)}`;
  const payment = () => `payment_id = ${16050 + below(300)}`;
  const moment = () => `'2022-02-01'::timestamptz + ${below(120 * 86400)} * interval '1 s'`;
  const kinds = [
    () => `UPDATE customer SET active = ${below(2)} WHERE ${customer()}`,
    () => `UPDATE customer SET last_name = 'NO${below(1e6)}', email = nullif('m${below(4)}', 'm0') WHERE ${customer()}`,
    () => `UPDATE customer SET address_id = ${5 + below(30)} WHERE ${customer()}`,
    () => `UPDATE address SET district = 'District ${below(1000)}' WHERE address_id = ${5 + below(30)}`,
    () => `INSERT INTO address (address, district, city_id, phone) VALUES ('', 'New ${below(99)}', 1, '');
           INSERT INTO customer (store_id, first_name, last_name, address_id, active)
           VALUES (1, 'NEW', 'COMER', currval('address_address_id_seq'), ${below(2)})`,
    () => `DELETE FROM customer WHERE customer_id = ${600 + below(20)}`,
    () => `INSERT INTO payment VALUES (DEFAULT, 1, ${1 + below(2)}, 1, ${below(1000)} / 100.0, ${moment()})`,
    () => `UPDATE payment SET amount = ${below(1000)} / 100.0, staff_id = ${1 + below(2)} WHERE ${payment()}`,
    () => `UPDATE payment SET payment_date = ${moment()} WHERE ${payment()}`,
    () => `DELETE FROM payment WHERE ${payment()}`,
  ];
  const statement = () => kinds[below(kinds.length)]();
  return () =>
    `BEGIN; ${Array.from({ length: 1 + below(5) }, statement).join(';')}; ${below(10) ? 'COMMIT' : 'ROLLBACK'}`;
}

test('the manual shows the example as it is', () => {
  expect(docs('reshaping.md')).toContain(EXAMPLE);
});

test.for(firstOf(1, [1, 2, 3]))(
  'Pagila becomes a reporting store, under writes and kills: seed %i',
  async (seed, context) => {
    const flow = await Flow.create('broker');
    const { source, target } = flow;
    await pagila.load(context, source);
    await source.each('CREATE EXTENSION pgcrypto', WITNESS);
    flow.env.MASK_KEY = MASK_KEY;
    // The broker is shared, so the queue needs a name of its own.
    writeFileSync(join(flow.folder, 'qrelay.yaml'), EXAMPLE.replace('  reporting:', `  ${flow.map}:`));
    await flow.ok('setup');

    // A lock holds each of these loads at its first write, where it is killed.
    const locks = [];
    for (const table of ['daily_takings', 'customers']) {
      const holder = await target.session();
      await holder.query(`BEGIN; LOCK ${table} IN SHARE MODE`);
      locks.push([table, holder]);
    }
    const below = seededIntegers(seed);
    const writer = keepWriting(source, randomWork(seededIntegers(-seed)));
    const services = { capture: flow.spawn('capture'), apply: flow.spawn('apply') };
    const kill = async (...names: string[]) => {
      for (const name of names) await services[name].kill();
      for (const name of names) services[name] = flow.spawn(name);
    };

    for (const [table, holder] of locks) {
      await until(() => target.value(`SELECT 1 FROM pg_locks WHERE relation = '${table}'::regclass AND NOT granted`));
      await kill('apply', ...(table === 'customers' ? ['capture'] : []));
      await holder.query('ROLLBACK').finally(() => holder.release());
    }
    await flow.wait();
    for (const name of ['capture', 'apply', below(2) ? 'capture' : 'apply']) {
      const trail = () => target.value('SELECT count(*) FROM payment_trail').then(Number);
      const wanted = (await trail()) + 20 + below(40);
      await until(async () => (await trail()) > wanted);
      await kill(name);
    }
    await writer.stop();
    await flow.wait();

    expect(await target.rows('customers')).toEqual(await source.rows(CUSTOMERS));
    expect(await target.rows('daily_takings')).toEqual(await source.rows(TAKINGS));
    const entries = (kind: string, rest: string) =>
      `SELECT concat_ws(' ', ${kind}, payment_id, customer_id, amount) FROM ${rest}`;
    const trail = await target.column(entries('audtype', 'payment_trail ORDER BY audposition, audsequence'));
    expect(trail).toEqual(await source.column(entries('kind', 'witness ORDER BY n')));
    expect(new Set(trail.map((entry) => entry.slice(0, 2)))).toEqual(new Set(['PT', 'UB', 'UP', 'DL']));
    expect(await flow.exceptions()).toEqual([]);
    await flow.ok('diff');
  },
);
