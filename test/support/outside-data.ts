import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { TestContext } from 'vitest';
import type { TestDatabase } from './database.ts';

const FOLDER = process.env.QRELAY_TEST_DATA ?? fileURLToPath(new URL('../../../shared/data', import.meta.url));

/** Public data that is not part of this project. The test is skipped without it. */
export function outsideFile({ skip }: TestContext, path: string): string {
  const file = join(FOLDER, path);
  if (!existsSync(file)) skip(`${path} is absent; QRELAY_TEST_DATA names its folder`);
  return file;
}

const run = (database: TestDatabase, script: string) => database.tool('psql', ['-q', '-v', 'ON_ERROR_STOP=1'], script);

export interface Sample {
  load(context: TestContext, database: TestDatabase): Promise<void>;
  /** One transaction of everyday work, different for each `n`. */
  work(n: number): string;
}

export const pagila: Sample = {
  async load(context, database) {
    for (const part of ['schema', 'data'])
      await run(database, readFileSync(outsideFile(context, `pagila/pagila-${part}.sql`), 'utf8'));
  },
  work: (n) => `
    WITH rented AS (
      INSERT INTO rental (rental_date, inventory_id, customer_id, staff_id) VALUES (clock_timestamp(), 1 + ${n} % 4000, 1 + ${n} % 590, 1)
      RETURNING rental_id, customer_id)
    INSERT INTO payment (customer_id, staff_id, rental_id, amount, payment_date)
    SELECT customer_id, 1, rental_id, 2.99, '2022-02-10'::timestamptz + ${n % 100} * interval '1 day' FROM rented;
    UPDATE film SET description = description || E' <é&"${n}">,\\n', rating = 'R', special_features = special_features || '{"Ex, tra"}'
     WHERE film_id = 1 + ${n} % 1000;
    UPDATE payment SET payment_date = '2022-03-15'::timestamptz + payment_id * interval '1 ms' WHERE payment_id = 16050 + ${n};
    UPDATE actor SET actor_id = actor_id + 1000 WHERE actor_id = ${n};
    UPDATE staff SET picture = decode(md5('${n}'), 'hex'), email = nullif('${n % 3 ? '' : 'none'}', 'none') WHERE staff_id = 1;
    DELETE FROM film_category WHERE film_id = ${n}`,
};

export const chinook: Sample = {
  async load(context, database) {
    const script = readFileSync(outsideFile(context, 'chinook/Chinook_PostgreSql.sql'), 'utf8');
    // What comes before makes a database of its own.
    await run(database, script.slice(script.indexOf('CREATE TABLE')));
  },
  work: (n) => `
    INSERT INTO invoice (invoice_id, customer_id, invoice_date, total) VALUES (1000 + ${n}, 1 + ${n} % 59, localtimestamp, 0.99);
    INSERT INTO invoice_line VALUES (10000 + ${n}, 1000 + ${n}, 1 + ${n} % 3500, 0.99, 1);
    UPDATE track SET unit_price = unit_price + 0.01, composer = 'Dvořák ${n}' WHERE album_id = 1 + ${n} % 340;
    DELETE FROM playlist_track WHERE track_id = ${n}`,
};
