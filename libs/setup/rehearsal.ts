import { Connections } from '../control/connections.ts';
import { Control } from '../control/control.ts';
import type { Database } from '../engines/engine.ts';
import type { Source } from '../engines/source.ts';
import type { Target } from '../engines/target.ts';
import type { Versioning } from '../engines/versioning.ts';
import { formatTableName, type Table } from '../model/table.ts';
import { isForeseen, tableFrom, versionedTables } from './foreseen-tables.ts';
import type { Plan } from './plan.ts';

/**
 * The databases as they would be if the stages planned so far had run. A later stage can thus be planned, and so
 * checked, with nothing changed. Such a plan must never run.
 */
export class Rehearsal extends Connections {
  private readonly databases = new Map<string, RehearsedDatabase>();

  constructor(private readonly real: Connections) {
    super(real.config);
  }

  override async control(name: string): Promise<Control<Database>> {
    const { session, schema } = await this.real.control(name);
    if (!this.databases.has(name)) this.databases.set(name, new RehearsedDatabase(session));
    return new Control(this.databases.get(name)!.session, schema);
  }

  /** Goes on as if the stage had run. It is refused if its tables could not be created. */
  async pass(stage: Plan): Promise<void> {
    for (const [name, database] of this.databases) {
      const created = database.pass();
      if (created.length > 0) stage.refuse(name, ...(await database.session.checkCreation(created)));
    }
  }

  /** The databases at which a stage was to capture tables that are not there yet. */
  get capturingForeseen(): string[] {
    return [...this.databases].flatMap(([name, { capturesForeseen }]) => (capturesForeseen ? name : []));
  }
}

/** The engine is asked only about tables that it has, and as it has them. */
class RehearsedDatabase {
  readonly session: Database;
  capturesForeseen = false;
  private readonly passed = new Map<string, Table>();
  private readonly planned: Table[] = [];
  private readonly beforeAlteration = new WeakMap<Table, Table>();

  constructor(private readonly db: Database) {
    this.session = overlay(db, {
      source: this.source(db.source),
      target: this.target(db.target),
      listTables: async () => [
        ...(await db.listTables()),
        ...[...this.passed.values()].filter(isForeseen).map(({ schema, name }) => ({ schema, name })),
      ],
      describe: async (names) =>
        (await db.describe(names)).map((table, i) => this.passed.get(formatTableName(names[i]!)) ?? table),
    });
  }

  /** Returns the tables that are new. */
  pass(): Table[] {
    const planned = this.planned.splice(0);
    for (const table of planned) this.passed.set(formatTableName(table), table);
    return planned.filter(isForeseen);
  }

  private today(table: Table): Table {
    return this.beforeAlteration.get(table) ?? table;
  }

  private source(real: Source): Source {
    const { engine, nameCase } = this.db.dialect;
    return overlay(real, {
      planCapture: (reader, tables) => {
        const standing = tables.filter(({ table }) => !isForeseen(table));
        this.capturesForeseen ||= standing.length < tables.length;
        return real.planCapture(
          reader,
          standing.map((captured) => ({ ...captured, table: this.today(captured.table) })),
        );
      },
      blueprint: async (table) =>
        isForeseen(table)
          ? { table, engine, nameCase, indexes: [], native: undefined }
          : real.blueprint(this.today(table)),
    });
  }

  private target(real: Target): Target {
    return overlay(real, {
      versioning: real.versioning && this.versioning(real.versioning),
      check: (tables) => real.check(tables.flatMap((table) => (isForeseen(table) ? [] : this.today(table)))),
      planTables: async (tables) => {
        this.planned.push(...tables.map(({ blueprint, name }) => tableFrom(blueprint, name, this.db.dialect)));
        // The SQL for the copy of a copy comes from the catalog that will hold the first.
        const known = tables.filter(({ blueprint }) => !isForeseen(blueprint.table));
        const plans = await real.planTables(known);
        return tables.map((one) => plans[known.indexOf(one)] ?? { create: [], indexes: [], notices: [] });
      },
    });
  }

  private versioning(real: Versioning): Versioning {
    return overlay(real, {
      plan: async (peer) => {
        const [table, tombstones] = versionedTables(peer) as [Table, Table];
        const [standing] = await this.db.describe([tombstones]);
        this.beforeAlteration.set(table, peer.table);
        this.planned.push(table, standing ?? tombstones);
        return isForeseen(table) ? [] : real.plan(peer);
      },
    });
  }
}

/** `real` with these members in place of its own. Its other methods go on working on `real` itself. */
function overlay<T extends object>(real: T, members: Partial<T>): T {
  return new Proxy(real, {
    get(_, key) {
      const member = Reflect.get(Object.hasOwn(members, key) ? members : real, key);
      return typeof member === 'function' ? member.bind(real) : member;
    },
  });
}
