import { parse as parseCsv } from 'csv-parse/sync';
import { describe, expect, test } from 'vitest';
import { mirrorConsumer, parseEvent, takeMessages, xmlValidator } from '../support/consumers.ts';
import { LARGE, TYPES, typedRows } from '../support/every-type.ts';
import { firstOf } from '../support/extent.ts';
import { Flow } from '../support/flow.ts';
import { pagila } from '../support/outside-data.ts';
import { until } from '../support/qrelay.ts';
import { keepWriting } from '../support/writer.ts';

const FORMATS = ['xml', 'csv', 'json'];
const DOCS = `CREATE TABLE docs (note text, id int PRIMARY KEY, body text); INSERT INTO docs VALUES ('n', 1, ${LARGE(0)})`;
const ODD_TEXT =
  "INSERT INTO every (id, t, n, f8) VALUES (50, E'\\x01bell\\x07' || chr(65535), 123456789012345678901234567890.5, 'NaN')";

async function publishing(schema: string, publication: object, top = {}) {
  const flow = await Flow.create('broker', schema);
  flow.publish(publication, { heartbeatSeconds: 3600, ...top });
  await flow.ok('setup');
  const capture = flow.spawn('capture');
  const after = async (...statements: string[]) => {
    await flow.source.each(...statements);
    await flow.wait();
    return takeMessages(flow);
  };
  return { flow, capture, after };
}

async function expectMirrored(flow: Flow, tables: string[]) {
  expect(tables).not.toEqual([]);
  for (const table of tables) {
    if ((await flow.target.digest(table)) !== (await flow.source.digest(table)))
      expect(await flow.target.rows(table)).toEqual(await flow.source.rows(table));
  }
}

describe('a Python consumer', () => {
  test.for(firstOf(1, FORMATS))('rebuilds Pagila from %s, across kills of capture', async (format, context) => {
    const flow = await Flow.create('broker');
    const mirror = mirrorConsumer(context, flow);
    await pagila.load(context, flow.source);
    flow.publish({ format, snapshot: true, maxMessageKb: 64 });
    await flow.ok('setup');
    const writer = keepWriting(flow.source, pagila.work);
    const depth = () => flow.withChannel(async (channel) => (await channel.checkQueue(flow.queue)).messageCount);
    // The first kill comes as the snapshot starts to go out, and the second among later changes.
    let capture = flow.spawn('capture');
    await until(depth);
    await capture.kill();
    capture = flow.spawn('capture');
    await flow.wait();
    const settled = await depth();
    await until(async () => (await depth()) > settled + 20);
    await capture.kill();
    flow.spawn('capture');
    await writer.stop();
    await flow.wait();
    await expectMirrored(flow, await mirror());
  });

  test.for(FORMATS)('gets every value exactly from %s, in a snapshot and in changes', async (format, context) => {
    const { flow } = await publishing(
      `${TYPES}; ${typedRows(0)}; ${DOCS}; CREATE TABLE gone (id int PRIMARY KEY); INSERT INTO gone VALUES (1)`,
      { format, snapshot: true },
    );
    const mirror = mirrorConsumer(context, flow);
    await flow.wait();
    await flow.source.each(
      typedRows(10),
      ODD_TEXT,
      'UPDATE every SET id = id - 5 WHERE id IN (50, 10, -11)',
      'DELETE FROM every WHERE id = 0',
    );
    await flow.source.query(
      "UPDATE docs SET note = NULL; TRUNCATE gone; INSERT INTO gone VALUES (2); ALTER TABLE gone ADD extra text; UPDATE gone SET extra = ''",
    );
    await flow.wait();
    await expectMirrored(flow, await mirror());
  });
});

describe('xml', () => {
  test.for(['transaction', 'row'])(
    "every kind of message is valid against IBM's schema, by %s",
    async (message, context) => {
      const { flow, after } = await publishing(
        `${TYPES}; ${typedRows(0)}`,
        { message, snapshot: true, beforeValues: true, maxMessageKb: 8 },
        { heartbeatSeconds: 1 },
      );
      const validate = xmlValidator(context, flow);
      await flow.wait();
      const messages = await after(
        `${typedRows(10)}; ${ODD_TEXT}`,
        "UPDATE every SET d = '2020-01-01', t = E'\\x02'",
        `INSERT INTO every (id, t, b) VALUES (60, ${LARGE(0)}, ${LARGE(1)}::bytea); UPDATE every SET t = t || chr(1) WHERE id = 60`,
        'ALTER TABLE every ADD extra numeric(6, 2); DELETE FROM every; TRUNCATE every',
      );
      await until(
        async () =>
          messages.push(...(await takeMessages(flow))) && messages.some(({ text }) => text.includes('<heartbeat')),
      );
      await validate(messages);
      const elements = new Set(messages.map(({ text }) => text.match(/<msg [^>]*><(\w+)/)[1]));
      expect([...elements].sort()).toEqual(
        [
          'addColumn',
          'errorRpt',
          'heartbeat',
          'loadDoneRcvd',
          'lob',
          'subSchema',
          message === 'row' ? 'rowOp' : 'trans',
        ].sort(),
      );
      expect(Math.max(...messages.map(({ content }) => content.length))).toBeLessThanOrEqual(8 * 1024);
    },
  );

  test('rows are written as IBM writes them, and an unchanged large value is left out', async () => {
    const { after } = await publishing(DOCS, { format: 'xml' });
    const [schema, { text, contentType }] = await after(
      "INSERT INTO docs VALUES (NULL, 2, 'a<b'); UPDATE docs SET id = 3 WHERE id = 1; DELETE FROM docs WHERE id = 2",
    );
    const table = 'subName="public.docs" srcOwner="public" srcName="docs"';
    expect(schema.text).toContain('<col name="id" isKey="1" type="integer"/>');
    expect(contentType).toBe('application/xml');
    expect(text).toMatch(
      /<trans isLast="1" segmentNum="1" cmitLSN="([0-9a-f]{4}:){7}[0-9a-f]{4}" cmitTime="[\d-]{10}T[\d:]{8}\.\d{6}">/,
    );
    expect(text.slice(text.indexOf('<insertRow'))).toBe(
      `<insertRow ${table}><col name="id" isKey="1"><integer>2</integer></col><col name="note"><varchar xsi:nil="true"/></col><col name="body"><varchar>a&lt;b</varchar></col></insertRow>` +
        `<updateRow ${table}><col name="id" isKey="1"><integer><beforeVal>1</beforeVal><afterVal>3</afterVal></integer></col><col name="note"><varchar><afterVal>n</afterVal></varchar></col></updateRow>` +
        `<deleteRow ${table}><col name="id" isKey="1"><integer>2</integer></col></deleteRow></trans></msg>`,
    );
  });

  test('a value larger than a message follows its row in pieces', async () => {
    const { after } = await publishing(DOCS, { format: 'xml', maxMessageKb: 2 });
    const [, row, ...lobs] = await after("INSERT INTO docs VALUES ('n', 2, repeat('é€😀', 1000))");
    expect(row.text).toMatch(/rowNum="1" hasLOBCols="1">.*<col name="body"><clob\/><\/col>/);
    expect(lobs.map(({ text }) => text.match(/<clob>(.*)<\/clob>/)[1]).join('')).toBe('é€😀'.repeat(1000));
    expect(lobs.map(({ text, headers }) => [/totalDataLen="9000".* isLast="1"/.test(text), headers.last])).toEqual(
      lobs.map((_, i) => Array(2).fill(i === lobs.length - 1)),
    );
  });
});

describe('csv', () => {
  const records = (messages, options = {}) =>
    parseCsv(messages.map(({ text }) => text).join(''), {
      relax_column_count: true,
      cast: (value, { quoting }) => (value === '' && !quoting ? null : value),
      ...options,
    });

  test('a standard reader gets the twelve header fields, then the values before and after', async () => {
    const { flow, after } = await publishing(DOCS, { format: 'csv', beforeValues: true });
    const body = await flow.source.value('SELECT body FROM docs');
    const messages = await after(
      `INSERT INTO docs VALUES (E'a,"b"\\r\\nc', 2, ''); UPDATE docs SET note = NULL WHERE id = 1; DELETE FROM docs WHERE id = 2; TRUNCATE docs`,
    );
    expect(messages[0].text).toMatch(
      /^10,"IBM","\d{7}","\d{12}","public","docs","ISRT","([0-9a-f]{4}:?){5}","([0-9a-f]{4}:?){8}","\d{4}(-\d\d){3}\.\d\d\.\d\d",,0000,,,,"a,""b""\r\nc",2,""\n/,
    );
    expect(records(messages).map((record) => [record[6], ...record.slice(12)])).toEqual([
      ['ISRT', null, null, null, 'a,"b"\r\nc', '2', ''],
      ['REPL', 'n', '1', body, null, '1', body],
      ['DLET', 'a,"b"\r\nc', '2', '', null, null, null],
      ['TRNC'],
    ]);
  });

  test('delimiters can be chosen, and segments are numbered', async () => {
    const delimiters = { column: ';', record: '\r\n', string: "'", decimal: ',' };
    const { after } = await publishing('CREATE TABLE t (id int PRIMARY KEY, n numeric, s text)', {
      format: 'csv',
      delimiters,
      maxMessageKb: 1,
    });
    const messages = await after("INSERT INTO t SELECT g, 1.5, 'it''s 1.5;' FROM generate_series(1, 14) g");
    const all = records(messages, { delimiter: ';', quote: "'", escape: "'", record_delimiter: '\r\n' });
    expect(all.map((record) => record.slice(15))).toEqual(
      Array.from({ length: 14 }, (_, i) => [String(i + 1), '1,5', "it's 1.5;"]),
    );
    expect([...new Set(all.map((record) => record[11]))]).toEqual(['0001', '0002', '0000']);
  });

  test('a record never shifts unannounced, even if the column is added while capture is down', async () => {
    const { flow, capture, after } = await publishing('CREATE TABLE t (id int PRIMARY KEY)', { format: 'csv' });
    const [first] = await after('INSERT INTO t VALUES (1)');
    await capture.kill();
    await flow.source.query('INSERT INTO t VALUES (2); ALTER TABLE t ADD extra int; INSERT INTO t VALUES (3, 4)');
    flow.spawn('capture');
    const messages = await after();
    expect(records(messages).map((record) => [record[6], ...record.slice(12)])).toEqual([
      ['ISRT', null, '2'],
      ['SCHM', 'id', 'extra'],
      ['ISRT', null, null, '3', '4'],
    ]);
    const { tables } = await flow.json('publication', 'describe', flow.map);
    expect(messages.map(({ headers }) => headers.schemaVersion)).toEqual([
      first.headers.schemaVersion,
      tables[0].schemaVersion,
      tables[0].schemaVersion,
    ]);
    expect(await flow.ok('publication', 'describe')).toMatch(/extra +integer +14 +16/);
  });
});

describe('json', () => {
  const changesOf = (messages) =>
    messages.flatMap((message) => parseEvent(message).changes.map(({ schema, table, ...change }) => change));

  test('a transaction is one message, with exact numbers and no false NULL', async () => {
    const { after } = await publishing(
      `${DOCS}; CREATE TABLE n (id bigint PRIMARY KEY, d numeric, f float8, ok bool, j json)`,
      { format: 'json' },
    );
    const messages = await after(
      `INSERT INTO n VALUES (9007199254740993, 1.10, 0.1, true, 'null'); UPDATE docs SET note = NULL; DELETE FROM n; TRUNCATE docs`,
    );
    expect(messages).toHaveLength(1);
    expect(changesOf(messages)).toEqual([
      { op: 'insert', after: { id: '9007199254740993', d: '1.10', f: 0.1, ok: true, j: 'null' } },
      { op: 'update', before: { id: 1 }, after: { id: 1, note: null }, unchanged: ['body'] },
      { op: 'delete', before: { id: '9007199254740993' } },
      { op: 'truncate' },
    ]);
  });

  test('column lists, changed columns only and suppressed deletes leave out what they say', async () => {
    const { flow, after } = await publishing('CREATE TABLE t (id int PRIMARY KEY, a int, b int, secret text)', {
      format: 'json',
      tables: [{ table: 't', columns: ['ID', 'a', 'b'] }],
      beforeValues: true,
      changedColumnsOnly: true,
      suppressDeletes: true,
    });
    const messages = await after(
      "INSERT INTO t VALUES (1, 1, 1, 's')",
      'UPDATE t SET a = 2',
      "UPDATE t SET secret = 'x'",
      'DELETE FROM t',
    );
    expect(changesOf(messages)).toEqual([
      { op: 'insert', after: { id: 1, a: 1, b: 1 } },
      { op: 'update', before: { id: 1, a: 1 }, after: { id: 1, a: 2 } },
    ]);
    flow.publish({ tables: [{ table: 't', columns: ['a', 'nope'] }] });
    expect((await flow.cli('setup')).stderr).toMatch(/logs no column nope[\s\S]*leave out its key/);
  });

  test('a snapshot on request stands exactly between the changes before and after it', async () => {
    const { flow } = await publishing('CREATE TABLE t (id int PRIMARY KEY)', { format: 'json' });
    const writer = keepWriting(flow.source, (n) => `INSERT INTO t VALUES (${n})`);
    await flow.wait();
    await flow.ok('publication', 'snapshot', `${flow.map}/t`);
    await flow.wait();
    await writer.stop();
    await flow.wait();
    const messages = [...new Map((await takeMessages(flow)).map((message) => [message.messageId, message])).values()];
    const changes = changesOf(messages);
    const ids = (op: string, from = changes) => from.filter((change) => change.op === op).map(({ after }) => after.id);
    expect(changes.map(({ op }) => op).join(' ')).toMatch(/^(insert )+snapshot-start (read )+snapshot-end( insert)+$/);
    expect(ids('insert')).toEqual(Array.from({ length: writer.count }, (_, i) => i + 1));
    expect(ids('read')).toEqual(
      ids(
        'insert',
        changes.slice(
          0,
          changes.findIndex(({ op }) => op === 'read'),
        ),
      ),
    );
    expect(messages.slice(1).map(({ headers }) => headers.previous)).toEqual(
      messages.slice(0, -1).map(({ headers }) => headers.position),
    );
  });

  test('a message that is sent again has the same id, headers and rows', async () => {
    const { flow, capture } = await publishing('CREATE TABLE t (id int PRIMARY KEY)', {
      format: 'json',
      maxMessageKb: 1,
    });
    await flow.wait();
    // Capture can publish, but cannot store how far it got.
    const blocker = await flow.source.session();
    await blocker.query(
      'BEGIN; INSERT INTO t SELECT generate_series(1, 40); COMMIT; BEGIN; LOCK asn.ibmqrep_sendqueues',
    );
    await flow.source.query('INSERT INTO t SELECT generate_series(41, 80)');
    const first = [];
    await until(async () => first.push(...(await takeMessages(flow))) && changesOf(first).length === 80);
    await capture.kill();
    await flow.source.query(
      "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = current_database() AND application_name LIKE 'qrelay %'",
    );
    blocker.release(true);
    flow.spawn('capture');
    await flow.wait();
    const again = await takeMessages(flow);
    const essence = ({ messageId, text, headers: { ordinal, items, last, position, previous } }) => ({
      messageId,
      text,
      ordinal,
      items,
      last,
      position,
      previous,
    });
    expect(again.length).toBeGreaterThan(2);
    expect(again.map(essence)).toEqual(first.slice(-again.length).map(essence));
    expect(new Set(first.map(({ messageId }) => messageId)).size).toBe(first.length);
  });

  test('a row that fits no message holds its publication, with the reason, until there is room', async () => {
    const { flow, after } = await publishing(DOCS, { format: 'json', maxMessageKb: 2 });
    await flow.source.query(`INSERT INTO docs VALUES ('n', 2, ${LARGE(1)})`);
    await until(async () => (await flow.cli('status')).stdout.includes('Raise maxMessageKb'));
    flow.publish({ format: 'json' });
    await flow.ok('setup');
    expect(changesOf(await after())[0].after.body).toHaveLength(12800);
  });
});

test('debezium has the envelope, operations and value forms that its consumers expect', async () => {
  const schema = `${DOCS}; CREATE TABLE v (id bigint PRIMARY KEY, d date, bc date, t time, ts timestamp, ms timestamp(3), tz timestamptz, n numeric, b bytea, a int[], s text[])`;
  const { flow, after } = await publishing(schema, { format: 'debezium', snapshot: true });
  await flow.wait();
  const messages = await after(
    String.raw`INSERT INTO v VALUES (1, '2024-02-29', '0044-03-15 BC', '01:02:03.5', '1969-12-31 23:59:59.999999', '2024-01-01', '2024-01-01 01:00+01', 1.10, '\xcafe', '{{1,NULL}}', '{"a,b"}')`,
    "UPDATE docs SET note = 'x'",
    'UPDATE docs SET id = 2',
    'TRUNCATE v',
  );
  const events = messages.map(({ text }) => JSON.parse(text));
  const bc = Number(await flow.source.value("SELECT date '0044-03-15 BC' - date '1970-01-01'"));
  const body = '__debezium_unavailable_value';
  expect(
    events.map(({ op, before, after, source }) => [
      op,
      source.table,
      source.snapshot,
      before,
      op === 'r' ? after.id : after,
    ]),
  ).toEqual([
    ['r', 'docs', 'last', null, 1],
    [
      'c',
      'v',
      'false',
      null,
      {
        id: 1,
        d: 19782,
        bc,
        t: 3723500000,
        ts: -1,
        ms: 1704067200000,
        tz: '2024-01-01T00:00:00Z',
        n: '1.10',
        b: 'yv4=',
        a: [[1, null]],
        s: ['a,b'],
      },
    ],
    ['u', 'docs', 'false', null, { note: 'x', id: 1, body }],
    ['d', 'docs', 'false', { id: 1 }, null],
    ['c', 'docs', 'false', null, { note: 'x', id: 2, body }],
    ['t', 'v', 'false', null, null],
  ]);
  expect(events[1]).toMatchObject({
    ts_ms: expect.any(Number),
    source: { schema: 'public', ts_ms: expect.any(Number), lsn: expect.any(Number), txId: expect.any(Number) },
  });
});
