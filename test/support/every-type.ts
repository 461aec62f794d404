export const TYPES = `
  CREATE EXTENSION citext;
  CREATE SCHEMA kinds;
  CREATE TYPE kinds.mood AS ENUM ('sad', 'it''s ok');
  CREATE FUNCTION kinds.is_short(text) RETURNS boolean IMMUTABLE LANGUAGE sql AS 'SELECT length($1) < 9';
  CREATE DOMAIN kinds.code AS varchar(8) CHECK (kinds.is_short(VALUE));
  CREATE TYPE kinds.pair AS (mood kinds.mood, note text);
  CREATE TYPE kinds.span AS RANGE (SUBTYPE = float8);
  CREATE TABLE every (
    id bigint PRIMARY KEY, n numeric, f8 float8, f4 real, m money, t text, c char(5), q "char", b bytea, bits bit(5), vb varbit,
    d date, ts timestamp, tz timestamptz, tt timetz, i interval, ok boolean, u uuid, j json, jb jsonb, x xml, ip inet, p point,
    a int[], boxes box[], words text[], v tsvector, r daterange, mood kinds.mood, moods kinds.mood[], code kinds.code,
    pair kinds.pair, span kinds.span, name citext)`;

export const typedRows = (offset: number) => String.raw`INSERT INTO every VALUES
  (9223372036854775807 - ${offset}, 0.000000000000000000000000000012345678901234567890, 0.1::float8 + 0.2, 1.17549435e-38, -12.34,
   E'tab\t nl\n cr\r back\\ \\N \\. quote''" é 😀', 'ab', 'z', '\xcafe005c', B'10101', B'1', '4713-01-01 BC', '15000-06-05 01:02:03.000001',
   '2024-06-05 01:02:03.999999+05:45', '23:59:59.5-08', '1 year -2 days 03:04:05.000006', true, 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11',
   '{"b": 1,  "a": 1.10, "a": 2}', '{"n": 12345678901234567890.10}', '<a>&amp;</a> text', '10.0.0.1', '(1.5,2)', '[0:1]={7,NULL}',
   '{(1,1),(0,0);(3,3),(2,2)}', '{"NULL",NULL,"","a,b"}', 'fat:1 cat:2', '[2020-01-01,)', 'it''s ok', '{sad}', 'abc', '(sad,"a ""b""")', '[1.5,2)', 'Bob'),
  (-${offset} - 1, 'NaN', '-Infinity', '-0', 0, '', '', '', '', B'00000', B'', '-infinity', 'infinity', '-infinity', '00:00+00', '0', false,
   NULL, 'null', 'null', '', '::1/64', NULL, '{}', '{}', '{}', '', 'empty', NULL, '{}', '', '(,)', 'empty', '');
  INSERT INTO every (id) VALUES (${offset})`;

/** SQL for a value that is too long, and too random, to be stored in its row. */
export const LARGE = (seed: number) =>
  `(SELECT string_agg(md5((g + ${seed})::text), '') FROM generate_series(1, 400) g)`;
