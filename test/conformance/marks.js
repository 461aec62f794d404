// Writes one row as apply would, behind a mark, and prints what a reader of the log then sees of that transaction.
import { raw } from 'sql-template-tag';
import { Control } from '../../dist/libs/control/control.js';
import { readInstallation } from '../../dist/libs/control/installations.js';
import { connect, connectWriter } from '../../dist/libs/engines/registry.js';
import { inCase } from '../../dist/libs/model/names.js';

const [url, controlSchema] = process.argv.slice(2);
const [db, writer] = [await connect(url), await connectWriter(url, {})];
const reader = await readInstallation(new Control(db, controlSchema), 'default');
const { defaultSchema, nameCase } = db.dialect;
const [table] = await db.describe([{ schema: defaultSchema, name: inCase('accounts', nameCase) }]);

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
