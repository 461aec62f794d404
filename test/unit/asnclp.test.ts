import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { convertScript, loginsOf, readScript, withLogins } from '../../libs/asnclp/index.ts';
import { fileAlone } from '../../libs/config/definitions.ts';
import { parseConfig, parseWrittenConfig, readConfig } from '../../libs/config/read-file.ts';
import { toYaml } from '../../libs/config/write-file.ts';
import { UsageError } from '../../libs/model/errors.ts';
import { examplesOf } from '../support/docs.ts';

const folder = mkdtempSync(join(tmpdir(), 'qrelay-test-'));
afterAll(() => rmSync(folder, { recursive: true }));

function saved(content: string | Buffer, name = 's.in'): string {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

function convert(text: string | Buffer, file?: string) {
  const script = readScript(saved(text));
  const settings = convertScript(script, file ? parseWrittenConfig(file, 'q.yaml', {}) : undefined);
  return { ...settings, notes: script.notes.list().map((note) => note.replace(`${folder}/`, '')) };
}

const [EXAMPLE, TWO_WAY] = examplesOf('asnclp.md', 'asnclp');
const START = 'SET SERVER CAPTURE TO DB A; SET SERVER TARGET TO DB B; CREATE REPLQMAP M; CREATE PUBQMAP P;\n';
const NODES = 'SET BIDI NODE 1 SERVER DB A; SET BIDI NODE 2 SERVER DB B; SET TABLES (A.ASN.S.T);\n';
const qsub = (clauses: string) => `${START}CREATE QSUB USING REPLQMAP M (${clauses});`;
const pub = (clauses: string) => `${START}CREATE PUB USING PUBQMAP P (${clauses});`;
const utf16 = (text: string) => Buffer.from(`\ufeff${text}`, 'utf16le');

test("the manual's scripts become files that are valid", () => {
  const { notes, ...settings } = convert(EXAMPLE);
  expect(settings).toEqual({
    broker: '${BROKER_URL}',
    databases: { shop: '${SHOP_URL}', ods: '${ODS_URL}' },
    queueMaps: {
      SHOP_TO_ODS: {
        source: 'shop',
        target: 'ods',
        queue: 'SHOP.DATAQ',
        agents: 2,
        subscriptions: [
          { table: 'PUBLIC.ORDERS', target: 'ODS.ORDERS', load: 'auto', conflictAction: 'force' },
          { table: 'PUBLIC.PART*' },
        ],
      },
    },
    publications: {
      EVENTS: {
        source: 'shop',
        queue: 'SHOP.EVENTQ',
        format: 'xml',
        heartbeats: false,
        beforeValues: true,
        changedColumnsOnly: true,
        tables: [{ table: 'PUBLIC.ORDERS' }],
      },
    },
  });
  expect(notes[0]).toBe('s.in:8:35: ADMINQ concerns only IBM MQ, and is passed over.');
  expect(parseConfig(toYaml(settings).yaml, 'q.yaml', {}).queueMaps).toMatchObject([{ queue: 'SHOP.DATAQ' }]);
  expect(convert(TWO_WAY, examplesOf('asnclp.md', 'yaml')[0]).bidirectional).toEqual({
    stock: {
      nodes: ['shop', 'ods'],
      winner: 'shop',
      subscriptions: [{ table: 'PUBLIC.PARTS', load: 'auto', conflictRule: 'A' }],
    },
  });
});

test.for<[string, (text: string) => string | Buffer]>([
  ['in lower case', (text) => text.toLowerCase()],
  ['with a byte-order mark, CRLF and Ctrl-Z', (text) => `\ufeff${text.replaceAll('\n', '\r\n')}\x1a`],
  ['with bare CRs and comments', (text) => text.replaceAll('\n', ' # it\'s; "so\r')],
  ['in UTF-16', utf16],
  ['in big-endian UTF-16', (text) => utf16(text).swap16()],
  ['with a Latin-1 banner', (text) => Buffer.from(`/* Größe;\n*/ -- café\n${text}`, 'latin1')],
  ['on one line', (text) => text.replace(/\s+/g, ' ').replace(/ ?([(),;]) ?/g, '$1')],
  ['with no semicolons', (text) => text.replaceAll(';', '')],
  ['pasted from a page', (text) => text.replaceAll(' ', '\u00a0').replace(/"(.*?)"/g, '“$1”')],
  [
    'with every name quoted',
    (text) => text.replace(/(PUBLIC|ODS)\.ORDERS/g, '"$1"."ORDERS"').replace(/DB (\w+)/g, "DBALIAS '$1'"),
  ],
  [
    'with an MQ script that ends in a comma',
    (text) =>
      text.replace(
        'SET SERVER',
        'CREATE MQ SCRIPT RUN NOW CONFIG TYPE U MQSERVER 1 NAME X MQHOST "h", MQSERVER 2 NAME Y MQHOST "i",\nSET SERVER',
      ),
  ],
  [
    'with options for Db2',
    (text) =>
      text
        .replace('CAPTURE SERVER;', 'CAPTURE SERVER IN UW TBSPACE T USING RESTARTQ "r" MEMORY LIMIT 64;')
        .replace('ODS.ORDERS', 'ODS.ORDERS IN DB D LOAD TYPE 2'),
  ],
  ['with something after QUIT', (text) => `${text}QUIT; DROP REPLQMAP SHOP_TO_ODS;`],
])('a script means the same %s', ([, save]) => {
  const meaning = (text) => JSON.stringify({ ...convert(text), notes: [] }).toLowerCase();
  expect(meaning(save(EXAMPLE))).toBe(meaning(EXAMPLE));
});

test('every clause of a QSUB has its setting, in any order', () => {
  const clauses = [
    'SUBNAME my-sub',
    'Sales."Order Lines"',
    'OPTIONS',
    `SEARCH CONDITION "WHERE :NOTE <> '#;""'"`,
    `CHANGE CONDITION "$OPERATION IN 'I'"`,
    'ALL CHANGED ROWS N',
    'SUPPRESS DELETES Y',
    'HAS LOAD PHASE N',
    'EXIST TARGET NAME ODS.LINES',
    'TYPE CCD',
    'CONDENSED OFF',
    'COMPLETE OFF',
    'BEFORE IMAGE COLUMNS PREFIX "B"',
    'TRGCOLS INCLUDE (ID, "Note")',
    'EXPRESSION (":ID * 2" TARGET TWICE, "1" TARGET "One")',
    'KEYS (ID +, LINE-)',
    'CONFLICT RULE C',
    'CONFLICT ACTION D',
    'ERROR ACTION S',
    'OKSQLSTATES "23505, 02000"',
    'REPLICATE ADD COLUMN NO',
  ];
  const rule = {
    table: 'Sales."Order Lines"',
    name: 'my-sub',
    where: `:NOTE <> '#;"'`,
    changeWhere: "$OPERATION IN 'I'",
    skipUnchanged: true,
    operations: ['insert', 'update'],
    load: 'none',
    target: 'ODS.LINES',
    type: 'ccd',
    ccd: { condensed: false, complete: false, beforePrefix: 'B' },
    columns: ['ID', 'Note'],
    derive: { twice: ':ID * 2', One: '1' },
    key: ['ID', 'LINE'],
    conflictRule: 'C',
    conflictAction: 'disable',
    errorAction: 'stop',
    okSqlStates: ['23505', '02000'],
  };
  fc.assert(
    fc.property(fc.shuffledSubarray(clauses, { minLength: clauses.length }), (order) => {
      expect(convert(qsub(order.join(' '))).queueMaps.M.subscriptions).toEqual([rule]);
    }),
    { seed: 1, numRuns: 50 },
  );
});

test.for<[string, object[]]>([
  [qsub('KEYS TARGET NAME TYPE TYPE STOREDPROC'), [{ table: 'KEYS', target: 'TYPE', type: 'procedure' }]],
  [
    qsub('SRC ALL TARGET TABLE OWNER ODS TABLE NAME PREFIX T_) (S.T# TRGCOLS EXCLUDE (X)'),
    [
      { table: 'S.T#', excludeColumns: ['X'], skipUnchanged: true },
      { table: '*.*', target: 'ODS.T_*' },
    ],
  ],
  [qsub('SUBNAME S_ SRC NAME LIKE "A_%"'), [{ table: '*.A?*', name: 'S_*' }]],
  [
    `${qsub('S.T SEARCH CONDITION "1 = 1" SUPPRESS DELETES Y')} ALTER QSUB T0001 REPLQMAP m USING OPTIONS SEARCH CONDITION "" SUPPRESS DELETES N CONFLICT ACTION F`,
    [{ table: 'S.T', conflictAction: 'force' }],
  ],
  [
    `${qsub('SRC ALL), (S.T), (S.U')} DROP QSUB (SUBNAME t0001 USING REPLQMAP M)`,
    [{ table: 'S.U' }, { table: '*.*', except: ['S.T'] }],
  ],
  [
    qsub('SUBNAME A T), (SUBNAME B T TARGET NAME U'),
    [
      { table: 'T', name: 'A' },
      { table: 'T', name: 'B', target: 'U' },
    ],
  ],
  [qsub('S.T), (s.t'), [{ table: 'S.T' }]],
])('the rules of %s', ([script, rules]) => {
  expect(convert(script).queueMaps.M.subscriptions).toEqual(rules);
});

test('a delimited publication', () => {
  const script = `${START}ALTER PUBQMAP P USING SENDQ "Q" MESSAGE FORMAT DELIMITED MESSAGE CONTENT TYPE R COLUMN DELIMITER ";" MAX MESSAGE SIZE 101376
    CREATE XML PUB USING PUBQMAP P (PUBNAME CUSTOMER-UNI S.T ALL CHANGED ROWS Y BEFORE VALUES N HAS LOAD PHASE N), (S.U)
    ALTER XML PUB CUSTOMER-UNI FOR S.T OPTIONS BEFORE VALUES Y; ALTER PUB U0001 BEFORE VALUES Y`;
  expect(convert(script).publications.P).toEqual({
    source: 'a',
    queue: 'Q',
    format: 'csv',
    message: 'row',
    maxMessageKb: 101376,
    delimiters: { column: ';' },
    beforeValues: true,
    changedColumnsOnly: false,
    tables: [{ table: 'S.T', name: 'CUSTOMER-UNI', skipUnchanged: false }, { table: 'S.U' }],
  });
});

test('two-way groups in the older style and the newer', () => {
  saved(
    `SET SUBGROUP "g"; SET SERVER MULTIDIR TO DB A; SET MULTIDIR SCHEMA A.ASN; SET MULTIDIR SCHEMA "B".ASN;
     SET CONNECTION SOURCE A.ASN TARGET B.ASN REPLQMAP "M"; SET TABLES (A.ASN.S.T, B.ASN.S.T) (A.ASN.S.V, B.ASN.R.V) (A.ASN.S.U);
     CREATE QSUB SUBTYPE B FROM NODE A.ASN SOURCE HAS LOAD PHASE N TARGET CONFLICT ACTION I FROM NODE B.ASN SOURCE HAS LOAD PHASE I;
     SET REFERENCE TABLE USING SCHEMA A.ASN USES TABLE S.T; ALTER QSUB SUBTYPE B TARGET ERROR ACTION D;
     SET REFERENCE TABLE USING SCHEMA A.ASN USES TABLE S.U; DROP SUBTYPE B QSUBS;`,
    'bidi.in',
  );
  const older = `${START}ALTER REPLQMAP M USING NUM APPLY AGENTS 8; LOAD MULTIDIR REPL SCRIPT "bidi.in";`;
  expect(convert(older).bidirectional).toEqual({
    g: {
      nodes: ['b', 'a'],
      winner: 'b',
      agents: 8,
      subscriptions: [
        { table: 'S.T', load: 'auto', errorAction: 'disable' },
        { table: 'R.V', target: 'S.V', load: 'auto' },
      ],
    },
  });
  expect(convert(`${older} DROP SUBGROUP`).bidirectional).toBeUndefined();
  const newer = `SET PEER NODE 1 SERVER DB A; SET PEER NODE 2 SERVER DB B SCHEMA ASN; SET PEER NODE 7 SERVER DB C; CREATE REPLQMAP AB (NODE 1, NODE 2);
    CREATE CONTROL TABLES FOR NODE 7; CREATE QSUB SUBTYPE P TARGET CONFLICT RULE V FOR TABLES (NODE 2 OWNER LIKE "S");`;
  expect(JSON.stringify(convert(newer).peers)).toBe(
    '{"b_a_c":{"nodes":{"b":2,"a":1,"c":7},"subscriptions":[{"table":"S.*"}]}}',
  );
});

const FILE = `databases:
  a: postgres://app:hunter2@db/a?sslmode=require&password=hunter2
  b: { url: "postgres://app:\${SECRET}@db/b" }
queueMaps:
  filed: { source: a, target: b, subscriptions: [{ table: s.t, defaults: { password: x } }] }
`;

test("a script adds to the file's queue maps, and no secret is written out", () => {
  const { notes, ...settings } = convert(
    'SET SERVER TARGET TO DB B ID U PASSWORD "hunter2"; CREATE QSUB USING REPLQMAP FILED (S.U)',
    FILE,
  );
  const { yaml, variables } = toYaml({ ...settings, maskKey: 'hunter2' });
  expect(yaml).not.toContain('hunter2');
  expect(variables).toEqual(['A_URL', 'MASKKEY']);
  expect(parseWrittenConfig(yaml, 'q.yaml', {}).written).toMatchObject({
    databases: { a: '${A_URL}', b: { url: 'postgres://app:${SECRET}@db/b' } },
    queueMaps: { filed: { subscriptions: [{ table: 'S.U' }, { table: 's.t', defaults: { password: 'x' } }] } },
  });
});

test.for([
  ['ID REPL PASSWORD "p@ss/#"', 'postgres://repl:p%40ss%2F%23@db/a?sslmode=require'],
  ['ID "REPL" PASSWORD a.b', 'postgres://REPL:a.b@db/a?sslmode=require'],
  ['PASSWORD "x"', 'postgres://app:x@db/a?sslmode=require'],
])("%s replaces the URL's login", ([login, url]) => {
  const logins = loginsOf(readScript(saved(`SET SERVER CAPTURE TO DB A ${login}`)));
  expect(
    withLogins(fileAlone(parseWrittenConfig(FILE, 'q.yaml', {})), logins)
      .databases.get('a')
      .url(),
  ).toBe(url);
});

test.for<[string | Buffer, RegExp, string?]>([
  [qsub('T IGNORE CASCADE DELETES'), /:2:33: qrelay has no IGNORE CASCADE DELETES/],
  [`${qsub('T TYPE NICKNAME')}\nCREATE QSUB (T WITH UOW COLS ALL);`, /:2:33: .*NICKNAME.*\n.*:3:16: .*UOW COLS/],
  [qsub('T REPLICATE ADD COLUMN NO'), /:2:33: .*TRGCOLS INCLUDE/],
  [qsub('T HAS LOAD PHASE X'), /:2:48: expected I, E, or N/],
  [qsub('T CONFLCT ACTION F'), /:2:33: .*Did you mean CONFLICT\?/],
  [qsub('T ERROR ACTION D ERROR ACTION S'), /:2:48: ERROR ACTION S repeats/],
  [qsub('T OKSQLSTATES "123"'), /:2:33: M.subscriptions.okSqlStates: a SQLSTATE has five/],
  [qsub('T CONDENSED ON'), /:2:33: .*only with TYPE CCD/],
  [qsub('T), (T TARGET NAME U'), /:2:36: M has T already/],
  [qsub('SUBNAME X T), (SUBNAME x U'), /:2:46: M has a x already/],
  [qsub('SUBNAME X'), /:2:30: no source table/],
  [qsub('A.B.C'), /:2:31: expected a table/],
  [`${qsub('T')} DROP REPLQMAP M`, /:2:35: M is still in use/],
  [`${START}CREATE QSUB USING REPLQMAP N (T)`, /:2:28: there is no REPLQMAP N. Did you mean M/],
  [`${qsub('T')} ALTER REPLQMAP M USING NUM APPLY AGENTS 999`, /:2:58: M.agents: .*128/],
  [pub('T BEFORE VALUES Y), (U'), /:2:49: the PUBs of P differ in BEFORE VALUES/],
  [pub('T HAS LOAD PHASE E'), /:2:31: .*publication snapshot/],
  [
    `${START}ALTER PUBQMAP P USING MESSAGE FORMAT DELIMITED; CREATE PUB (PUBQMAP P T CHANGED COLS ONLY Y)`,
    /:2:73: .*read as NULL/,
  ],
  [`${NODES}CREATE QSUB SUBTYPE B TARGET CONFLICT ACTION F`, /:2:30: one node must win/],
  [`${NODES}CREATE QSUB SUBTYPE P TARGET CONFLICT ACTION I`, /:2:30: .*latest change wins/],
  [`${NODES}SET TABLES (A.ASN.S.T, B.ASN.S.U); CREATE QSUB SUBTYPE P`, /:2:24: .*same name at every node/],
  ['CREATE REPLQMAP M', /:1:1: .*SET SERVER CAPTURE/],
  ['SET SERVER CAPTURE TO DB C', /:1:26: C is not under `databases:`.*a, b/, FILE],
  ['ALTER REPLQMAP FILED USING NUM APPLY AGENTS 1', /:1:1: filed is defined by the configuration file/, FILE],
  [
    'SET SERVER CAPTURE TO DB A; CREATE PUBQMAP P USING SENDQ "Q"; CREATE PUB USING PUBQMAP P (T)',
    /:1:52: .*needs a broker/,
    FILE,
  ],
  ['ASNCLP SESSION SET TO SQL REPLICATION', /:1:1: .*Only scripts for Q Replication/],
  ['CREATE MQ SCRIPT CONFIG TYPE U MQSERVER 1 NAME A,\nCREAT QSUB (T);', /:2:1: this is not a known clause/],
  ['SET SERVER CAPTURE TO DB A PASSWORD x hunter2;hunter2', /:1:39: .*\n.*:1:47: this is not a known statement/],
  [
    'SET SERVER CAPTURE TO DB A PASSWORD "hunter2;\nSET SERVER TARGET TO DB B PASSWORD "hunter2";',
    /:1:37: this quote is never closed/,
  ],
  [`${START}CREATE QSUB (T KEYS (A);`, /:2:13: this parenthesis is never closed/],
  ['('.repeat(100_000), /:1:9: .*nested too deeply/],
  [Buffer.from(qsub('Größe'), 'latin1'), /:2:31: this is not UTF-8/],
  ['LOAD MULTIDIR REPL SCRIPT "s.in"', /Does one load itself/],
  ['# SET SERVER CAPTURE TO DB A;', /holds no statement/],
  [' '.repeat(5 << 20), /over 4 MB/],
])(
  'a bad script is refused with its line, column and remedy, and without its password: %#',
  ([script, message, file]) => {
    const attempt = () => convert(script, file);
    expect(attempt).toThrow(UsageError);
    expect(attempt).toThrow(message);
    expect(attempt).not.toThrow(/hunter2/i);
  },
);

test('a script with words missing or moved is converted or refused, and never crashes', () => {
  const words = `${EXAMPLE}${TWO_WAY}`.match(/"[^"]*"|[(),;]|[^\s(),;]+/g);
  const place = fc.nat(words.length - 1);
  fc.assert(
    fc.property(place, place, fc.boolean(), (i, j, drops) => {
      try {
        convert(words.with(i, drops ? '' : words[j]).join(' '));
      } catch (error) {
        expect(error).toBeInstanceOf(UsageError);
        expect(error.message).toMatch(/s\.in:1:\d+: /);
      }
    }),
    { seed: 1, numRuns: 200 },
  );
});

test('qrelay.yaml means the same however an editor saved it', () => {
  const text = `# Größe\n${FILE.replace('password: x', 'a: "x\u00a0y", b: x\u00a0y')}`;
  const read = (content) => readConfig(saved(content, 'q.yaml'), {}).queueMaps;
  const expected = read(text);
  expect(expected[0].subscriptions[0].defaults).toEqual({ a: 'x\u00a0y', b: 'x\u00a0y' });
  const [comment, rest] = [Buffer.from('# Größe\n', 'latin1'), Buffer.from(text.slice(8))];
  for (const content of [
    utf16(text),
    utf16(text).swap16(),
    text.replaceAll(' ', '\u00a0'),
    `${text}\x1a`,
    Buffer.concat([comment, rest]),
  ])
    expect(read(content)).toEqual(expected);
  expect(() => read(Buffer.from(text, 'latin1'))).toThrow(/q.yaml:6: this is not UTF-8/);
  expect(() => read(text.replace('s.t', '“s.t”'))).toThrow(/q.yaml:6: .*curly quotes/);
});
