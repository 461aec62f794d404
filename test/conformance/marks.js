// Writes one row as apply would, behind a mark, and prints what a reader of the log then sees of that transaction.
import { raw } from 'sql-template-tag';
import { connect, connectWriter } from '../../dist/services/cli/registry.js';

const [url, control] = process.argv.slice(2);
const [db, writer] = [await connect(url), await connectWriter(url, {})];
const named = (name) => (db.dialect.nameCase === 'upper' ? name.toUpperCase() : name);
const [{ id, released_lsn }] = await db.query(raw(`SELECT id, released_lsn FROM ${control}.qrelay_installations`));
const reader = { id, controlSchema: named(control), publication: null, released: BigInt(`0x${released_lsn}`) };
const [table] = await db.describe([{ schema: db.dialect.defaultSchema, name: named('accounts') }]);

const after = await db.source.currentPosition();
await db.source.emitMarker(reader, 'visited a b', writer);
await writer.execute(raw(`INSERT INTO ${db.dialect.table(table)} (id, holder, balance) VALUES (7777, 'marked', 0)`));
await writer.commit();

const ids = new Set([table.id]);
const seen = [];
const handler = {
  tableIds: () => ids,
  begin: () => seen.splice(0),
  marker: (text) => seen.push(text),
  change: () => seen.push('row'),
  commit() {
    if (seen.includes('row')) process.stdout.write(JSON.stringify(seen), () => process.exit());
  },
  reached() {},
  caughtBreath() {},
};
await (await db.source.readLog(reader, { after, aside: true }, handler)).finished;
