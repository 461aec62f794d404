import { afterAll, beforeAll, expect, inject, test } from 'vitest';
import { isRefusal } from '../../libs/engines/engine.ts';
import { connect } from '../../libs/engines/registry.ts';
import { compile, converter, parseType } from '../../libs/expressions/language.ts';
import { TestDatabase } from '../support/database.ts';
import { COLUMNS, everyForm, randomExpression, randomRows } from '../support/expression-samples.ts';
import { IS_FULL_RUN } from '../support/extent.ts';
import { seededIntegers } from '../support/random.ts';

const SEED = Number(process.env.SEED ?? 1);
const RUNS = Number(process.env.RUNS ?? (IS_FULL_RUN ? 10_000 : 1000));
const ROWS = 60;

let database: TestDatabase;
let scope;
let rows: (string | null)[][];

beforeAll(async () => {
  database = await TestDatabase.create(inject('servers').source, `TEMPLATE template0 LOCALE 'C' ENCODING 'UTF8'`);
  await database.query(`
    CREATE TABLE samples (id int PRIMARY KEY, ${COLUMNS.map(({ name, type }) => `${name} ${type}`)});
    CREATE FUNCTION outcome(expression text, row_id int) RETURNS text LANGUAGE plpgsql AS $$
    DECLARE result text;
    BEGIN
      EXECUTE format($q$SELECT pg_typeof(v) || CASE WHEN v IS NULL THEN ' NULL' ELSE concat(' <', v, '>') END
                          FROM (SELECT %s AS v FROM samples WHERE id = $1 OFFSET 0) one$q$, expression)
        INTO result USING row_id;
      RETURN result;
    EXCEPTION WHEN OTHERS THEN RETURN 'error ' || SQLSTATE;
    END $$`);
  for (const [id, row] of randomRows(seededIntegers(SEED), ROWS).entries()) {
    const values = [id, ...row];
    await database.query(`INSERT INTO samples VALUES (${values.map((_, index) => `$${index + 1}`)})`, values);
  }
  rows = (await database.query('SELECT * FROM samples ORDER BY id')).map(Object.values);
  const connection = await connect(database.url);
  [scope] = await connection.describe([{ schema: 'public', name: 'samples' }]).finally(() => connection.close());
});

afterAll(() => database.drop());

/** As pg_typeof writes it. */
const plainName = ({ type, kind, padded }) =>
  kind === 'text' && padded
    ? 'character'
    : type.replace(/\(.*\)/, '').replace(/^time(stamp)?$/, '$& without time zone');

function outcome(expression, row) {
  try {
    const value = expression.evaluate({ value: (index) => row[index] });
    return `${plainName(expression.type)} ${value === null ? 'NULL' : `<${value}>`}`;
  } catch (error) {
    if (!isRefusal(error)) throw error;
    return `error ${error.sqlState}`;
  }
}

/** Evaluates each expression on so many rows, here and in PostgreSQL. */
async function compare(texts: string[], rowCount: number) {
  const cases = texts.flatMap((text, index) => {
    const expression = compile(text, scope);
    return Array.from({ length: rowCount }, (_, offset) => ({ text, expression, id: (index + offset) % ROWS }));
  });
  const answers = await database.column('SELECT outcome(text, id) FROM unnest($1::text[], $2::int[]) c(text, id)', [
    cases.map(({ text }) => text),
    cases.map(({ id }) => id),
  ]);
  const differences = new Map();
  for (const [index, { text, expression, id }] of cases.entries()) {
    // PostgreSQL calls it an unsupported feature to make an integer of NaN.
    const theirs = answers[index].replace('error 0A000', 'error 22003');
    const ours = outcome(expression, rows[id]);
    const values = expression.columns.map((column) => `${scope.columns[column].name}=${rows[id][column]}`).join(', ');
    if (ours !== theirs) differences.set(text, `${text} with ${values}: ${ours}, but PostgreSQL gives ${theirs}`);
  }
  expect([...differences.values()].sort((a, b) => a.length - b.length).slice(0, 25)).toEqual([]);
  const share = (pattern) => answers.filter((answer) => pattern.test(answer)).length / answers.length;
  return { values: share(/>$/), errors: share(/^error/) };
}

test('every operator, function and cast gives the value, the type or the error that PostgreSQL gives', async () => {
  const { values, errors } = await compare(everyForm(seededIntegers(SEED), IS_FULL_RUN ? 10 : 2), ROWS);
  expect(values).toBeGreaterThan(0.6);
  expect(errors).toBeGreaterThan(0.02);
});

test('so do random expressions', async () => {
  const below = seededIntegers(SEED);
  const { values, errors } = await compare(
    Array.from({ length: RUNS }, () => randomExpression(below)),
    8,
  );
  expect(values).toBeGreaterThan(0.4);
  expect(errors).toBeGreaterThan(0.02);
});

test('operators bind and literals are typed as in PostgreSQL', async () => {
  const texts = `
    i2 + 2 * 3 - 4 / 2 % 3; i2 - 1 - 2; -i2 * -2; - - i2; 'a' || i2 + 1 || 'b'; t || 'a' LIKE '%a' || '%'
    NOT b AND i2 > 0 OR i4 < 0; NOT i2 = 1; NOT i2 IS NULL; i2 > 0 IS NULL; i2 BETWEEN 0 AND 5 AND b; i2 IN (1, 2) = b
    b OR NULL; b AND NULL; i2 + NULL; i2 = NULL; NULL IS NULL; -2147483648; 2147483648; -9223372036854775808
    9223372036854775808; 1e3; 1.50e1; .5; 5.; 1.5e-3; -0.0; 007; 1 / 3.0; 100000 / 3.0; 0.00001 / 3; i2 = '5'; n + '1.5'
    DATE '2024-02-29' + 365; TIMESTAMP '2024-02-29 10:00' + INTERVAL '1' YEAR; TIME '23:59:59.9999999'; 'it''s'::text
    TIMESTAMP WITH TIME ZONE '2024-01-01T00:30:00+05:30'; DOUBLE PRECISION '1e23'; d - '2000-01-01'; CAST(c AS CHAR(9))
    CAST('a   ' AS VARCHAR(2)); CAST(' {"a": 1}' AS JSON); i2 /* one */ + 1; f4 = '0.1'; f4 = 0.1; f4 IN (0.1, 0.5)`;
  await compare(texts.trim().split(/\s*[;\n]\s*/), 10);
});

test('floats are written with the digits that PostgreSQL writes', async () => {
  const below = seededIntegers(SEED);
  for (const [name, range] of Object.entries({ real: 30, float8: 300 })) {
    const numbers = Array.from({ length: 4000 }, (_, index) =>
      index % 4 === 0
        ? String(2 ** (below(range * 6) - range * 3))
        : `${below(10 ** (1 + below(8)))}.${below(4) * 25}e${index % 4 === 1 ? below(range * 2) - range : below(20)}`,
    );
    const type = parseType(name);
    const [read, toDecimal] = [converter(parseType('text'), type), converter(type, parseType('numeric'))];
    const theirs = await database.column(`SELECT concat(x, ' ', x::numeric) FROM unnest($1::${name}[]) x`, [numbers]);
    const ours = numbers.map((text) => `${read(text)} ${toDecimal(read(text))}`);
    expect(ours.flatMap((one, index) => (one === theirs[index] ? [] : [[one, theirs[index]]]))).toEqual([]);
  }
});

test('type names mean what they mean in the catalog', () => {
  const shape = ({ kind, size, scale, padded }) => ({ kind, size, scale, padded });
  expect(COLUMNS.map(({ type }) => shape(parseType(type)))).toEqual(scope.columns.slice(1).map(shape));
});
