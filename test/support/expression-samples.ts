type Below = (bound: number) => number;

const pick = <Item>(below: Below, items: Item[]) => items[below(items.length)];
const list = (text: string) => text.trim().split(/\s*[;\n]\s*/);
const digits = (below: Below, most: number) => Array.from({ length: 1 + below(most) }, () => below(10)).join('');
const signed = (below: Below, most: number) => pick(below, ['', '', '-']) + digits(below, most);
const decimal = (whole: number, scale: number) => (below: Below) => `${signed(below, whole)}.${digits(below, scale)}`;
const letters = (most: number) => (below: Below) =>
  Array.from({ length: below(most + 1) }, () => pick(below, [...'aaabbAB   %_.1-éÉ￥😀\n'])).join('');
const date = (below: Below) => `${pick(below, [1999 + below(3), 1900 + below(200)])}-${1 + below(12)}-${1 + below(28)}`;
const time = (below: Below) => `${below(24)}:${below(60)}:${below(60)}.${digits(below, 6)}`;
const stamp = (below: Below) => `${date(below)} ${time(below)}`;

const DATES =
  '2024-02-29; 2023-01-31; 2000-01-01; 2021-01-03; 0001-01-01; 0001-12-31 BC; 0044-03-15 BC; 12345-06-07; infinity; -infinity';
const STAMPS = `${DATES}; 1999-12-31 23:59:59.5; 2024-12-31 23:59:59.5; 1969-12-31 23:59:59.999999`;
const FLOATS = '0; -0; 0.1; 0.5; 1.5; 2.5; -2.5; 1e6; 1e15; 1e-5; 3e38; 1e-38; NaN; Infinity; -Infinity';

/** A column's sort says where the forms below may use it. A third of its values are edge cases. */
export const COLUMNS = (
  [
    ['i2', 'smallint', 'int', '0; 1; -1; 5; 32767; -32768', (below) => signed(below, 2)],
    ['i4', 'integer', 'int', '0; 1; -1; 2147483647; -2147483648', (below) => signed(below, 6)],
    [
      'i8',
      'bigint',
      'int',
      '0; 9007199254740993; 9223372036854775807; -9223372036854775808',
      (below) => signed(below, 17),
    ],
    ['k', 'integer', 'count', '0; 1; -1', (below) => below(12) - 3],
    [
      'n',
      'numeric',
      'dec',
      '0; 0.000; 1; 0.5; -2.5; 9999.9999; 1e30; 1e-30; NaN; Infinity; -Infinity',
      decimal(18, 12),
    ],
    ['m', 'numeric(10,2)', 'dec', '0; 1; -0.5; 0.05; 99999999.99', decimal(7, 2)],
    ['p', 'decimal(16,7)', 'dec', '0; 0.0000001; 94906267; 999999999.9999999', decimal(8, 7)],
    ['f4', 'real', 'float', FLOATS, decimal(4, 4)],
    ['f8', 'double precision', 'float', `${FLOATS}; 1e308; 5e-324`, decimal(10, 8)],
    ['t', 'text', 'text', 'a; ab; A', letters(8)],
    ['v', 'varchar(6)', 'text', 'a; ab', letters(6)],
    ['c', 'char(4)', 'text', 'a; ab', letters(4)],
    ['b', 'boolean', 'bool', 't; f', (below) => below(2)],
    ['d', 'date', 'date', DATES, date],
    ['tm', 'time', 'time', '00:00; 24:00; 23:59:59.5', time],
    ['ts', 'timestamp', 'stamp', STAMPS, stamp],
    ['t3', 'timestamp(3)', 'stamp', STAMPS, stamp],
    ['tz', 'timestamptz', 'stamp', STAMPS, stamp],
    ['y', 'bytea', 'bytes', '\\x; \\x00; \\xff00', letters(3)],
    ['u', 'uuid', 'uuid', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', (below) => digits(below, 32).padEnd(32, 'f')],
    [
      'sn',
      'text',
      'numeral',
      '+5; 1e2; 1.; .5; -; 1 2; abc; nan; -inf; 1e400; 1e-400; 99999999999999999999',
      (below) => ` ${pick(below, [signed(below, 6), decimal(3, 3)(below)])} `,
    ],
    [
      'sd',
      'text',
      'dated',
      '2023-02-29; 2024-13-01; 0000-01-01; 20240131; 2024-01-01 24:00:00; 2024-01-01 25:00; 2016-12-31 23:59:60; 2024-01-01T10:00:00.1234567Z; soon',
      (below) => stamp(below) + pick(below, ['', '+02', '-0330', ' +05:45', ' BC']),
    ],
    [
      'sx',
      'text',
      'coded',
      'yes; OFF; o; tr; 2; \\xAb cd; \\xa; a\\\\b\\101; a\\b; {A0EEBC999C0B4EF8BB6D6BB9BD380A11}',
      (below) => pick(below, ['t', '0', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11']),
    ],
  ] as [string, string, string, string, (below: Below) => unknown][]
).map(([name, type, sort, edges, make]) => ({ name, type, sort, edges: list(edges), make }));

/** Each column takes its edge cases in turn, so that enough rows have them all. */
export function randomRows(below: Below, count: number) {
  const columns = COLUMNS.map(({ edges, make }) => {
    let taken = 0;
    return () => (below(12) === 0 ? null : below(3) === 0 ? edges[taken++ % edges.length] : make(below));
  });
  return Array.from({ length: count }, () => columns.map((next) => next()));
}

const LITERALS = {
  int: list('0; 1; 2; (-1); 7; 100; 2147483647; 3000000000'),
  count: list('0; 1; 2; 3; (-1); (-2)'),
  dec: list('0.0; 1.19; 0.5; (-2.50); 1e3; 0.001; 12345678901234567890.123'),
  text: ["''", "'a'", "'a '", "' '", "'ab'", "'é'", "'😀'", "'$&'"],
  pattern: ["'%'", "'a%'", "'%a'", "'%a%b%'", "'_'", "'__%'", "'a_  '", "'%\\%%'", "'%.%'", "'%#_%'", "'%_a_%_'"],
  date: ["DATE '2000-01-01'"],
  stamp: ["TIMESTAMP '2000-06-01 12:00:00.5'"],
};

const UNIONS = {
  exact: ['int', 'dec'],
  number: ['int', 'dec', 'float'],
  moment: ['date', 'stamp'],
  any: ['int', 'dec', 'float', 'text', 'bool', 'date', 'time', 'stamp', 'bytes', 'uuid'],
  alike: ['number', 'number', 'exact', 'text', 'text', 'moment', 'time', 'bool', 'bytes', 'uuid'],
};

/** One form for each of the choices in `[a,b]`. */
const expand = (form: string): string[] => {
  const choices = /\[(.*?)\]/.exec(form);
  return choices ? choices[1].split(',').flatMap((one) => expand(form.replace(choices[0], () => one))) : [form];
};

const choosing = (sort: string) => `
  CASE WHEN {bool} THEN {${sort}} WHEN {bool} THEN {${sort}?} ELSE {${sort}?} END; CASE WHEN {bool} THEN {${sort}} END
  CASE {int} WHEN {int?} THEN {${sort}} WHEN 1 THEN NULL ELSE {${sort}?} END; NULLIF({${sort}}, {${sort}?})
  [COALESCE,GREATEST,LEAST]({${sort}}, {${sort}}, {${sort}?})`;

/**
 * `{sort}` is an expression that reads a column, and `{sort?}` may be a literal. No operation has only literals, since
 * PostgreSQL would work it out ahead, and skip or raise errors in another order.
 */
const FORMS = Object.fromEntries(
  Object.entries({
    int: `${choosing('int')}
      {int} [+,-,*,/,%] {int?}; -{int}; ABS({int}); MOD({int}, {int?}); {date} - {date?}; {bool}::integer
      CAST({[number,numeral]} AS [smallint,integer,bigint]); [LENGTH,OCTET_LENGTH]({[text,bytes]}); ASCII({text})
      POSITION({text?} IN {text}); STRPOS({text}, {text?})`,
    dec: `${choosing('dec')}
      {dec} [+,-,*,/,%] {exact?}; {int} [+,*,/] {dec?}; -{dec}; [ABS,ROUND,TRUNC,FLOOR,CEIL,SIGN]({dec})
      [ROUND,TRUNC]({exact}, {count?}); COALESCE({int}, {dec?}); NULLIF({int}, {dec?}); CAST({[number,numeral]} AS numeric)
      CAST({number} AS numeric(9, 3)); {numeral}::decimal(5); {dec}::numeric(2, 2); {exact}::numeric(3, -2)
      EXTRACT([YEAR,QUARTER,MONTH,WEEK,DAY,DOW,ISODOW,DOY,ISOYEAR,EPOCH] FROM {moment})
      EXTRACT([HOUR,MINUTE,SECOND,MILLISECONDS,MICROSECONDS,EPOCH] FROM {[stamp,time]})`,
    float: `${choosing('float')}
      {float} [+,-,*,/] {number?}; {exact} / {float}; -{float}; [ABS,ROUND,TRUNC,FLOOR,CEILING,SIGN]({float})
      CAST({[number,numeral]} AS [real,double precision]); COALESCE({float}, {exact?}); NULLIF({exact}, {float})`,
    text: `${choosing('text')}
      {text} || {[text?,any]}; {[number,moment,bool]} || 'x'; CAST({any} AS [text,varchar]); {int}::char(30); CONCAT({any}, {text?}, {any})
      CONCAT_WS({text?}, {any}, {any}); [UPPER,LOWER,INITCAP,REVERSE,TRIM,LTRIM,RTRIM,MD5]({text}); MD5({bytes})
      TRIM([BOTH,LEADING,TRAILING] {text?} FROM {text}); [LEFT,RIGHT,SUBSTR,REPEAT,LPAD]({text}, {count?})
      SUBSTR({text}, {count?}, {count?}); SUBSTRING({text} FROM {count?} FOR {count?}); [LPAD,RPAD]({text}, {count?}, {text?})
      [REPLACE,TRANSLATE]({text}, {text?}, {text?}); SPLIT_PART({text}, {text?}, {count?}); CHR({count} + 230)`,
    bool: `${choosing('bool')}
      {bool} [AND,OR] {bool}; NOT {bool}; {bool} IS [TRUE,NOT TRUE,FALSE,NOT FALSE]; {any} IS [NULL,NOT NULL]
      {alike} [=,<>,!=,<,<=,>,>=,IS DISTINCT FROM,IS NOT DISTINCT FROM] {alike?}; {text} [=,<] {text?}
      {alike} [BETWEEN,NOT BETWEEN] {alike?} AND {alike?}; {alike} [IN,NOT IN] ({alike}, {alike})
      {[exact,count]} [IN,NOT IN] (0, 1, 5, NULL); {number} IN (0.5, 1, -2.5); {text} [IN,NOT IN] ('a', 'ab ', '')
      {text} [LIKE,NOT LIKE,ILIKE] {[pattern?,text]}; {text} LIKE {pattern?} ESCAPE '#'; {[count,coded]}::boolean`,
    date: `${choosing('date')}; {date} [+,-] {count?}; {count} + {date}; {date} + i4; DATE({stamp}); {dated}::date
      MAKE_DATE({count} * 400, {count?}, {count} + 24)`,
    stamp: `${choosing('stamp')}
      {moment} [+,-] INTERVAL ['1' MONTH,'-13 months 2 days','1 year 36 hours','90' MINUTE,'1 week 1500 milliseconds']
      DATE_TRUNC('[year,quarter,month,week,day,hour,minute,second,milliseconds]', {moment})
      CAST({[moment,dated]} AS [timestamp,timestamptz,timestamp(0),timestamp(2) with time zone]); COALESCE({date}, {stamp})`,
    time: `{time} [+,-] INTERVAL '90 minutes'; {time}::time([0,3]); CASE WHEN ts NOT IN ('infinity', '-infinity') THEN ts::time END`,
    bytes: '{bytes} || {bytes}; SHA256({bytes}); {[coded,text]}::bytea',
    uuid: '{coded}::uuid',
  }).map(([sort, forms]) => [sort, list(forms).flatMap(expand)]),
);

function fill(below: Below, form: string, depth: number): string {
  const alike = pick(below, UNIONS.alike);
  return form.replace(/\{(\w+)(\??)\}/g, (_, named, mayBeLiteral) => {
    const wanted = named === 'alike' ? alike : named;
    const sort = UNIONS[wanted] ? pick<string>(below, UNIONS[wanted]) : wanted;
    const columns = COLUMNS.filter((column) => column.sort === sort);
    if (mayBeLiteral && LITERALS[sort] && (columns.length === 0 || below(3) === 0)) return pick(below, LITERALS[sort]);
    if (depth === 0 || !FORMS[sort] || below(4) === 0) return pick(below, columns).name;
    return `(${fill(below, pick(below, FORMS[sort]), depth - 1)})`;
  });
}

const ALL_FORMS = Object.values(FORMS).flat();

/** Each form so many times, on plain columns and literals. */
export const everyForm = (below: Below, times: number) => [
  ...new Set(ALL_FORMS.flatMap((form) => Array.from({ length: times }, () => fill(below, form, 0)))),
];

export const randomExpression = (below: Below) => fill(below, pick(below, ALL_FORMS), 1 + below(3));
