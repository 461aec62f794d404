import { sendersOf } from '../config/config.ts';
import { entryOf, fileAlone, type Rule } from '../config/definitions.ts';
import type { WrittenConfig } from '../config/read-file.ts';
import type { Connections } from '../control/connections.ts';
import type { Control } from '../control/control.ts';
import { hasControlTables } from '../control/migrate.ts';
import { RECEIVE_QUEUES } from '../control/receive-queues.ts';
import { readScripted, SIDES, storeScriptDefinitions } from '../control/script-definitions.ts';
import { SEND_QUEUES, SUBS } from '../control/send-queues.ts';
import { TARGETS } from '../control/targets.ts';
import { FILE_OWNER } from '../model/owners.ts';
import { Plan } from '../setup/plan.ts';
import { lockDatabases } from '../setup/setup.ts';

const TABLES = {
  source: { key: 'sendq', tables: [SEND_QUEUES, SUBS] },
  target: { key: 'recvq', tables: [RECEIVE_QUEUES, TARGETS] },
};

/** Makes the file the owner of each queue map and publication that it names, with all their subscriptions. */
export async function planAdoption(connections: Connections, given: WrittenConfig): Promise<Plan> {
  const config = fileAlone(given);
  const ends = {
    source: sendersOf(config).map(({ name, queue, source }) => ({ name, queue, database: source })),
    target: config.queueMaps.map(({ name, queue, target }) => ({ name, queue, database: target })),
  };
  await lockDatabases(
    connections,
    [...ends.source, ...ends.target].map(({ database }) => database),
  );
  const plan = new Plan();
  for (const side of SIDES) {
    const { key, tables } = TABLES[side];
    for (const { name, queue, database } of ends[side]) {
      const control = await connections.control(database);
      if (!(await hasControlTables(control, side))) continue;
      const owners = await Promise.all(
        tables.map((table) => control.select(table, { [key]: queue }, { columns: 'defined_by' })),
      );
      if (owners.flat().every((row) => row.defined_by === FILE_OWNER)) continue;
      plan.does(database, `Hand ${name} over to the file`, () =>
        control.transaction(async (inside) => {
          for (const table of tables) await inside.update(table, { defined_by: FILE_OWNER }, { [key]: queue });
          if (side === 'source') await unmarkRules(inside, queue);
        }),
      );
    }
  }
  for (const [database, stored] of (await readScripted(connections)).stored) {
    const control = await connections.control(database);
    for (const side of SIDES) {
      const kept = stored[side]?.filter((one) => !entryOf(given.file, one)) ?? [];
      if (kept.length < (stored[side]?.length ?? 0))
        plan.does(database, '', () => storeScriptDefinitions(control, database, side, kept));
    }
  }
  return plan;
}

/** A table that capture finds by itself gets the owner of its rule. */
async function unmarkRules(control: Control, queue: string): Promise<void> {
  const [row] = await control.select(SEND_QUEUES, { sendq: queue }, { columns: 'table_rules' });
  if (!row?.table_rules) return;
  const rules = (JSON.parse(row.table_rules) as Rule[]).map(({ definedBy, ...rule }) => rule);
  await control.update(SEND_QUEUES, { table_rules: JSON.stringify(rules) }, { sendq: queue });
}
