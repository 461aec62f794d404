import { describe, expect, test } from 'vitest';
import { isRefusal } from '../../libs/engines/engine.ts';
import { loadExpressions } from '../../libs/expressions/load.ts';
import { UsageError } from '../../libs/model/errors.ts';

const {
  compareValues,
  compile,
  compileCondition,
  compileStatement,
  converter,
  likeToRegExp,
  lookedUpTables,
  parseType,
} = await loadExpressions();

const columnsOf = (types: Record<string, string>) =>
  Object.entries(types).map(([name, type]) => ({ name, ...parseType(type) }));
const columns = [
  ...columnsOf({
    id: 'bigint',
    amount: 'decimal(10,2)',
    sex: 'char(1)',
    name: 'text',
    'Ship To': 'char(4)',
    born: 'date',
    seen: 'timestamp(9)',
    end: 'integer',
  }),
  { name: 'mood', type: 'mood', kind: 'enum' as const },
  { name: 'tags', type: 'text[]', kind: 'other' as const },
];
const scope = {
  columns,
  table: (name) =>
    /customer/i.test(name) ? columnsOf({ no: 'integer', city: 'text', credit: 'numeric(6,2)' }) : undefined,
  functions: new Map([['half', (value) => value && String(Number(value) / 2)]]),
};
const VALUES = [
  '7',
  '12.5',
  'F',
  'mary-jo ÉLAN',
  'NY',
  '2024-01-31',
  '2024-03-05 14:07:09.123456700',
  null,
  'glad',
  '{a}',
];
const JOURNAL = {
  operation: 'U',
  entryType: 'UP',
  time: '2024-05-06 07:08:09.500000+00',
  transactionId: '991',
  user: null,
  isRefresh: false,
};

function rowWith(overrides = {}) {
  const variables = new Map();
  return {
    value: (index) => VALUES[index],
    before: (index) => (index === 1 ? '10' : null),
    journal: () => JOURNAL,
    lookUp: ({ column }, [key]) => (key === '7' ? { city: 'Oslo', credit: '5', no: null }[column] : undefined),
    variables: () => variables,
    ...overrides,
  };
}

const evaluate = (text: string, row = rowWith()) => compile(text, scope).evaluate(row);

function thrownBy(work: () => unknown) {
  try {
    work();
  } catch (error) {
    return error;
  }
  throw new Error('Nothing was thrown.');
}

/** Lines of `expression => value`. */
const pairs = (lines: string) =>
  lines
    .trim()
    .split(/\s*\n\s*/)
    .map((line) => line.split(' => ') as [string, string]);

function expectValues(lines: string) {
  const cases = pairs(lines);
  expect(cases.map(([text]) => [text, evaluate(text) ?? 'NULL'])).toEqual(cases);
}

test("Q Replication's style", () => {
  expect(
    compileCondition("\ufeffwhere :AMOUNT > 10 -- large\r\n AND $operation IN ('I','U')", scope).evaluate(rowWith()),
  ).toBe('t');
  expectValues(`
    CASE WHEN :SEX = 'F' THEN 1 ELSE 0 END => 1
    $OPERATION IN 'I' => f
    $AUTHID = 'x' => NULL
    :END IS NULL AND "Ship To" = 'NY' AND :"Ship To" = [ship to] => t
    :NEW.amount - :OLD.amount => 2.50
    born + 1 MONTH => 2024-02-29
    id DAYS + born - 1 YEAR => 2023-02-07
    born + 36 HOURS => 2024-02-01 12:00:00
    seen + 1 MICROSECOND => 2024-03-05 14:07:09.1234577
    YEAR(born) * 100 + MONTH(born) + DAY(born) / 2 => 202416
    CONCAT_WS(' ', HOUR(seen), MINUTE(seen), SECOND(seen), MICROSECOND(seen), DAYOFWEEK(seen)) => 14 7 9 123456 3
    LAST_DAY(born + 1) => 2024-02-29
    TIMESTAMP('2024-01-31-10.20.30.5') => 2024-01-31 10:20:30.5
    DECIMAL(id, 5, 1) || CHAR(id) || INTEGER(amount) => 7.0713
    LOCATE('jo', name) => 6
    ROUND(9007199254740993) => 9007199254740993
    X'0aFF' => \\x0aff
    mood IN ('glad', 'sad') AND mood <> 'sad' => t`);
});

test("CDC's functions", () => {
  expectValues(`
    %upper(name) || %LOWER("É") => MARY-JO ÉLANé
    %PROPER(name) => Mary-jo Élan
    %CONCAT(%RTRIM("a  "), <<65>>, %LTRIM("  b"), id, "say ""hi""") => aAb7say "hi"
    %CONCAT(name, :end) => NULL
    %SUBSTRING(name, 6, 2) => jo
    %REPLACE("a-b-ca", "*ALL", "a-", "x") => xbcx
    %REPLACE("00100", *LEAD, "0", "*") => **100
    %REPLACE("00100", "*trail", "0", "") => 001
    %CONCAT(%TOCHAR(id, 3), '|') || LENGTH(%TOCHAR(id, 3)) => 7  |3
    %TONUMBER(" -1.5e2 ") => -150
    %TODATE(50131, "*YMD") => 2005-01-31
    %TODATE("12/31/40", "*MDY") => 1940-12-31
    %TODATE("31-12-39", "*DMY") => 2039-12-31
    %TODATE(20240229, *YYMD) => 2024-02-29
    %TODATE(990101, *CYMD) || %TODATE(1990101, *CYMD) => 1999-01-012099-01-01
    %TODATE(24366, *JUL) = %TODATE(124366, *CJUL) AND %TODATE(2024366, *YJUL) = '2024-12-31' => t
    %TODATE(:end, *YMD) => NULL
    %TOTIME(93005) || %TOTIME("9.30.05") || %TOTIME("9 30") => 09:30:0509:30:0509:30:00
    %TODATETIME(240131, "*YMD", 5) => 2024-01-31 00:00:05
    %TODATETIME(born, "10:11:12") => 2024-01-31 10:11:12
    %CENTURY(390101, *YMD) || %CENTURY("0140", *MY) || %CENTURY(4001, *YM, 50) => 201920
    %TOCHARFORMAT(-1234567.125, "#,##0.00") => -1,234,567.12
    %TOCHARFORMAT(-0.256, "0.0%;(0.0%)") => (25.6%)
    %TOCHARFORMAT(id, "'#'000.##") || %TOCHARFORMAT(0.5, " #.00") => #007 .50
    %TOCHARFORMAT(seen, "EEE, d MMMM yy 'at' hh:mm:ss.SSS a") => Tue, 5 March 24 at 02:07:09.123 PM
    %TOCHARFORMAT(sex, "000") => F
    %IF(sex = "F", "Ms", "Mr") => Ms
    %IF(:end > 0, 1, NULL) => NULL
    %UPPER(sex) = "F" AND [Ship To] IN ("NY", "NJ") => t
    %VAR(net, amount * 2) + %VAR(NET) => 50.00
    %CURR(amount) - %BEFORE("amount") => 2.50
    id %2 + id % ABS(4) => 4
    half(id) + %USER("HALF", 1) + %USERFUNC("JAVA", "half", id) * 2 => 11.0
    &TIMSTAMP => 2024-05-06 07:08:09.5+00
    &CCID || &ENTTYP || &CODE || COALESCE(&USER, '?') => 991UPR?
    &CCID > 99 AND &ENTTYP = "UP" => t`);
  expect(evaluate('&CCID || &CODE', rowWith({ journal: () => ({ ...JOURNAL, isRefresh: true }) }))).toBe('0U');
});

test('a variable lasts from one expression of a row to the next', () => {
  const row = rowWith();
  expect(['%VAR(net)', '%VAR(net, amount + 0.25)', '%VAR(net) * 2'].map((text) => evaluate(text, row))).toEqual([
    null,
    '12.75',
    '25.50',
  ]);
});

test('the clock is read for each row', () => {
  const [today, now] = ['CURRENT DATE', '%CURTMSTP(*UTC)'].map((text) => compile(text, scope));
  const start = Date.now();
  const [date, time] = [today.evaluate(rowWith()), Date.parse(`${now.evaluate(rowWith())}Z`)];
  expect(time).toBeGreaterThanOrEqual(start);
  expect(time).toBeLessThanOrEqual(Date.now());
  expect([start, time].map((one) => new Date(one).toISOString().slice(0, 10))).toContain(date);
});

test('%GETCOL', () => {
  expectValues(`
    %GETCOL(CITY, "shop.customer", NO, id) => Oslo
    %GETCOL(city, customer, no, id + 1) => NULL
    %GETCOL(city, customer, , no, id + 1) => NULL
    %GETCOL(city, customer, "none", no, :end) => none
    %GETCOL(no, customer, 0, no, id) => NULL
    %GETCOL(city, customer, no, 7.00) || %GETCOL(credit, customer) => Oslo5.00
    %GETCOL(city, customer, "none", no, 7.2) => none
    %GETCOL(city, customer, "none", no, id + 4294967296) => none`);
  const text = 'WHERE %GETCOL(CITY, shop."Customer", NO, %GETCOL(no, "customer", no, id)) = %GETCOL(city, customer)';
  expect(lookedUpTables(text)).toEqual(['customer', 'shop."Customer"']);
  expect(compileCondition(text, scope).lookUps[1]).toEqual({
    table: 'shop."Customer"',
    column: 'city',
    keyColumns: ['no'],
  });
  expect(() => compileCondition(text, { columns })).toThrow('%GETCOL cannot be used here');
});

test('an expression says what it reads and gives', () => {
  const plain = compile('amount * id + amount', scope);
  expect(plain).toMatchObject({ columns: [0, 1], beforeColumns: [], isVolatile: false });
  expect(plain.type).toStrictEqual({ type: 'numeric', kind: 'decimal' });
  expect(compile('%BEFORE(amount)', scope)).toMatchObject({
    columns: [],
    beforeColumns: [1],
    type: { size: 10, scale: 2 },
  });
  expect(compile("COALESCE(sex, 'unknown')", scope).type.size).toBeUndefined();
  const volatile = ['%BEFORE(id)', '&CODE', 'NOW()', '%CURDATE(*LOC)', '%VAR(other)'];
  expect(volatile.filter((text) => compile(text, scope).isVolatile)).toEqual(volatile);
  const tiny = { columns: [{ name: 'x', type: 'tinyint', kind: 'integer' as const, size: 1 }] };
  expect(compile('x * x', tiny).type).toEqual(parseType('smallint'));
});

test('a column is read only if it is needed, and what that throws passes through', () => {
  const unsent = new Error('not sent');
  const row = rowWith({
    value(index) {
      if (index === 3) throw unsent;
      return VALUES[index];
    },
  });
  const lazy = ["id = 7 OR name = ''", "id = 8 AND name = ''", 'COALESCE(sex, name)', "%IF(id = 7, 'a', name)"];
  expect(lazy.map((text) => evaluate(text, row))).toEqual(['t', 'f', 'F', 'a']);
  expect(thrownBy(() => evaluate('UPPER(name)', row))).toBe(unsent);
});

test('a result does not depend on how an engine spells a value', () => {
  expectValues(`
    amount || '' => 12.50
    seen || '' => 2024-03-05 14:07:09.1234567
    [Ship To] LIKE 'NY__' => t`);
  const order = (type, a, b) => compareValues(parseType(type))(a, b);
  expect([
    order('numeric', '1.50', '1.5'),
    order('time', '10:00:00.000', '10:00:00'),
    order('char(3)', 'a', 'a  '),
  ]).toEqual([0, 0, 0]);
  expect([order('bigint', '9007199254740993', '9007199254740992'), order('text', '😀', '￥')]).toEqual([1, 1]);
  expect(converter(parseType('numeric'), parseType('text'))('1.5E+3')).toBe('1500');
});

test('bad data is refused, and never quoted', () => {
  const cases = pairs(`
    %TONUMBER(name) => 22P02 mary
    %TONUMBER(name) => 22P02 NaN
    %TODATE(name, *YMD) => 22007 2401310
    %TODATE(name, *YMD) => 22008 000000
    %TODATE(name, *JUL) => 22008 23366
    %TODATE(name::integer, *YMD) => 22007 -240131
    %TOTIME(name) => 22008 256100
    %TOCHAR(name, 3) => 22001 mary
    CAST(name AS VARCHAR(3)) => 22001 mary
    CAST(name AS DATE) => 22007 01/02/2024
    CAST(name AS DATE) => 22008 0000-00-00
    CAST(name AS JSON) => 22P02 {mary
    CAST(name AS BINARY(2)) => 22001 mary
    name::timestamp::time => 22008 infinity
    name::numeric => 22003 1e999999999
    REPEAT(name, 2000000000) => 22001 mary
    REPLACE(REPEAT(name, 30000), 'a', REPEAT(name, 30000)) || 'x' => 22001 mary
    'a' LIKE name => 22025 mary\\`);
  for (const [text, expected] of cases) {
    const [state, value] = expected.split(' ');
    const error = thrownBy(() => evaluate(text, rowWith({ value: () => value })));
    expect([text, isRefusal(error), error.sqlState]).toEqual([text, true, state]);
    expect(error.message).not.toContain(value);
  }
});

describe('a mistake', () => {
  test('is shown in its line', () => {
    expect(thrownBy(() => compileCondition("WHERE id > 0\r\n\tAND '😀' < nmae\r\nOR true", scope))).toMatchObject({
      problem: "There is no column nmae, at line 2, character 12:\n   AND '😀' < nmae\n             ^\n",
      remedy: 'Did you mean name?',
    });
  });

  // ‸ marks the place.
  test.each(
    pairs(`
      ‸ => Expected a value, but the text ends
      id + ‸) => Expected a value, but found )
      (id + 1‸ => Expected ), but the text ends
      id ‸id => Expected an operator or the end
      id + ‸end => If that is a column, write :end
      id IS ‸5 => Expected NULL, TRUE
      name = ‸'abc => never closed
      id ‸/* one => never closed
      id ‸^ 2 => has no meaning
      id IN (‸SELECT id FROM t) => Subselects are not supported
      ‸"Amount" > 1 => Did you mean amount?
      name = ‸"nmae" => For text, use 'single quotes'
      ‸"nmae" = &USER => There is no column nmae
      %UPPER(‸"name") => could be a column or text
      ‸t.id => qualifier
      1 + ‸UPER(name) => Did you mean UPPER?
      ‸%STPROC("p") => Use %GETCOL
      %USER(‸"halve", 1) => Did you mean half?
      ‸&JOB => The fields are
      ‸LEFT(name) => takes 2 arguments, but has 1
      UPPER(‸id) => needs text, but this is bigint
      id = ‸name => cannot mix bigint with text
      id > 0 AND ‸amount => needs a truth value
      mood ‸< 'sad' => cannot compare
      ‸tags || 'a' => needs text
      seen ‸- seen => EXTRACT(EPOCH
      born > ‸'2023-02-29' => does not exist
      id + 1 ‸/ 0 => Division by zero
      CAST(‸born AS integer) => no cast from date to integer
      id::‸intger => Did you mean INTEGER?
      id::‸varchar(0) => cannot have that size
      EXTRACT(‸hour FROM born) => Write one of year
      born + ‸INTERVAL '1.5 days' => whole numbers
      %TODATE(id, ‸*YDM) => Write one of *YMD
      %TOCHARFORMAT(born, ‸"yyyy Q") => cannot have Q
      %TOCHARFORMAT(id, ‸"0.0E0") => not supported
      %BEFORE(id ‸+ 1) => plain column
      %VAR(x, 1) + %VAR(x, ‸1.5) => needs integer
      %GETCOL(city, ‸orders, no, 1) => There is no table orders
      %GETCOL(‸cty, customer, no, 1) => Did you mean city?
      ‸%GETCOL(city, customer) => has no key`),
  )('%s', (marked, message) => {
    const error = thrownBy(() => compile(marked.replace('‸', ''), scope));
    expect(error).toBeInstanceOf(UsageError);
    expect(error.message).toContain(message);
    expect(error.message).toContain(`at character ${marked.indexOf('‸') + 1}:`);
  });

  test('is a condition without a truth value, or too much of anything', () => {
    expect(() => compileCondition('WHERE amount', scope)).toThrow('A condition needs a truth value');
    expect(evaluate(`${'ABS('.repeat(99)}id${')'.repeat(99)}`)).toBe('7');
    expect(evaluate(`id${' + 1'.repeat(490)}`)).toBe('497');
    expect(evaluate(`${'id = 0 OR '.repeat(2000)}id IN (${'0, '.repeat(5000)}7)`)).toBe('t');
    expect(() => evaluate('('.repeat(5000))).toThrow('nested over 100 deep');
    expect(() => evaluate(`${'NOT '.repeat(5000)}true`)).toThrow('over 500 operations deep');
    expect(thrownBy(() => evaluate('1+'.repeat(60_000))).message).toMatch(/^The expression is over 100000 .{0,300}$/s);
  });
});

test('LIKE does not try every way to match', () => {
  const pattern = likeToRegExp(`${'%a'.repeat(40)}%b`);
  expect([pattern.test('a'.repeat(5000)), pattern.test(`${'a'.repeat(5000)}b`)]).toEqual([false, true]);
  expect(['a1%', 'a1x'].map((text) => likeToRegExp('%a%1!%', '!').test(text))).toEqual([true, false]);
});

test('extra SQL is cut at the values that it names', () => {
  const kept = `, ':id', "a:id", \`:id\`, E'\\':id', $x$ :id $x$, a[1:id], f & mask, f &mask /* :id */ -- it's :id\n, @v := 1`;
  const { parts, values } = compileStatement(
    `CALL p(:ID::text, :old.amount, :NEW."Ship To", &timstamp${kept}, $OPERATION)`,
    scope,
  );
  expect(parts).toEqual(['CALL p(', '::text, ', ', ', ', ', `${kept}, `, ')']);
  expect(values.map((value) => value.evaluate(rowWith()))).toEqual([
    '7',
    '10.00',
    'NY  ',
    '2024-05-06 07:08:09.5+00',
    'U',
  ]);
  expect(values[1]).toMatchObject({ columns: [], beforeColumns: [1] });
  expect(() => compileStatement('CALL p(:amont)', scope)).toThrow(
    /no column amont, at character 8.*Did you mean amount/s,
  );
  expect(() => compileStatement("CALL p('a, :id)", scope)).toThrow('never closed');
});
