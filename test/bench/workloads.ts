/** A schema with its starting rows, and a backlog of transactions to make on it. */
export interface Workload {
  /** Run on the source and on each target, so it must give the same rows every time. */
  schema: string;
  transactions: number;
  rowsPerTransaction: number;
  /** PL/pgSQL for transaction `i`. The integers `a`, `b`, `c` and `d` are free for its use. */
  transaction: string;
}

const pick = (max: number) => `(1 + floor(random() * ${max}))::int`;
const times = (count: number, make: (i: number) => string) => Array.from({ length: count }, (_, i) => make(i + 1));

/** pgbench's tables and transaction, at scale factor 10. */
export const tpcb = (scale: number): Workload => ({
  schema: `
    CREATE TABLE branches AS SELECT g AS bid, 0 AS bbalance, NULL::char(88) AS filler FROM generate_series(1, 10) g;
    CREATE TABLE tellers AS SELECT g AS tid, 1 + g % 10 AS bid, 0 AS tbalance, NULL::char(84) AS filler FROM generate_series(1, 100) g;
    CREATE TABLE accounts AS SELECT g AS aid, 1 + g % 10 AS bid, 0 AS abalance, ''::char(84) AS filler FROM generate_series(1, 1000000) g;
    CREATE TABLE history (tid int, bid int, aid int, delta int, mtime timestamp, filler char(22));
    ALTER TABLE branches ADD PRIMARY KEY (bid); ALTER TABLE tellers ADD PRIMARY KEY (tid); ALTER TABLE accounts ADD PRIMARY KEY (aid)`,
  transactions: Math.round(200_000 * scale),
  rowsPerTransaction: 4,
  transaction: `
    a := ${pick(1_000_000)}; b := ${pick(10)}; c := ${pick(100)}; d := ${pick(10_000)} - 5000;
    UPDATE accounts SET abalance = abalance + d WHERE aid = a;
    UPDATE tellers SET tbalance = tbalance + d WHERE tid = c;
    UPDATE branches SET bbalance = bbalance + d WHERE bid = b;
    INSERT INTO history VALUES (c, b, a, d, localtimestamp)`,
});

export const bulk = (scale: number): Workload => ({
  schema: 'CREATE TABLE events (id bigint PRIMARY KEY, account int, amount numeric(12, 2), at timestamptz, note text)',
  transactions: Math.round(2500 * scale),
  rowsPerTransaction: 1000,
  transaction: `INSERT INTO events SELECT i * 1000 + g, ${pick(100_000)}, random() * 1000, now(), md5(random()::text) FROM generate_series(1, 1000) g`,
});

export const customers = (rows: number) => `
  CREATE TABLE customers AS
    SELECT g::bigint AS id, md5(g::text) || '@example.org' AS email, g % 5000 AS region, 0::numeric(12, 2) AS balance,
           timestamptz '2020-01-01 00:00+00' + g * interval '1 s' AS seen, md5((-g)::text) AS name
      FROM generate_series(1, ${rows}) g;
  ALTER TABLE customers ADD PRIMARY KEY (id), ADD UNIQUE (email); CREATE INDEX ON customers (region)`;

/** Of ten changes, six update plain columns, two update indexed ones, and two delete. */
export const uniform = (scale: number): Workload => {
  const row = `a := ${pick(2_000_000)};`;
  return {
    schema: customers(2_000_000),
    transactions: Math.round(40_000 * scale),
    rowsPerTransaction: 10,
    transaction: `
      FOR j IN 1..6 LOOP ${row} UPDATE customers SET balance = balance + 1.25, seen = now() WHERE id = a; END LOOP;
      ${row} UPDATE customers SET region = ${pick(5000)} WHERE id = a;
      ${row} UPDATE customers SET email = i || email WHERE id = a;
      FOR j IN 1..2 LOOP ${row} DELETE FROM customers WHERE id = a; END LOOP`,
  };
};

export const wide = (scale: number): Workload => {
  const kinds = [
    ['int', pick(1e9)],
    ['text', 'md5(random()::text)'],
    ['numeric(12, 2)', 'random() * 1e6'],
    ['timestamptz', 'clock_timestamp()'],
  ];
  const text = "(SELECT string_agg(md5((g + s)::text), ' ') FROM generate_series(1, 310) s)";
  return {
    schema: `CREATE TABLE documents (id int PRIMARY KEY, ${times(47, (i) => `c${i} ${kinds[i % 4][0]}`)}, meta jsonb, body text)`,
    transactions: Math.round(10_000 * scale),
    rowsPerTransaction: 4,
    transaction: `
      INSERT INTO documents SELECT g, ${times(47, (i) => kinds[i % 4][1])},
        jsonb_build_object('id', g, 'tags', ARRAY[md5(g::text), 'a "b"'], 'score', random()), ${text} FROM generate_series(3 * i - 2, 3 * i) g;
      a := 1 + floor(random() * 3 * i);
      UPDATE documents SET c4 = i, meta = meta || '{"seen": true}' WHERE id = a`,
  };
};

export const manyTables = (scale: number): Workload => ({
  schema: times(
    500,
    (i) =>
      `CREATE TABLE t${i} (id int PRIMARY KEY, n int, note text); INSERT INTO t${i} SELECT g, 0, md5(g::text) FROM generate_series(1, 500) g`,
  ).join(';'),
  transactions: Math.round(60_000 * scale),
  rowsPerTransaction: 10,
  transaction: `
    FOR j IN 0..4 LOOP
      EXECUTE format('INSERT INTO t%s VALUES ($1, 0, md5($1::text))', ${pick(500)}) USING 1000 + i * 5 + j;
      EXECUTE format('UPDATE t%s SET n = n + 1 WHERE id = $1', ${pick(500)}) USING ${pick(500)};
    END LOOP`,
});

export const smallInserts = (scale: number): Workload => ({
  schema: 'CREATE TABLE events (id int PRIMARY KEY, note text)',
  transactions: Math.round(12_000 * scale),
  rowsPerTransaction: 1,
  transaction: 'INSERT INTO events VALUES (i, md5(random()::text))',
});
