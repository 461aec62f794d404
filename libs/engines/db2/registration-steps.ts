import { createHash } from 'node:crypto';
import { raw } from 'sql-template-tag';
import { QrelayError } from '../../model/errors.ts';
import { START } from '../../model/position.ts';
import { formatTableName, type TableName } from '../../model/table.ts';
import { sqlStep } from '../definitions.ts';
import type { Database, Step } from '../engine.ts';
import type { LogReaderId } from '../source.ts';
import { type CaptureProgram, OURS, sequence } from './capture-program.ts';
import { literal, qualified, quote } from './dialect.ts';
import { gentleStep } from './gentle-step.ts';
import { claimOf, type Registration, readRegistrations } from './registrations.ts';

/** Capture takes one character. */
const PREFIXES = [...'XYZQWVUKJ@#$'];

export interface SourceLayout extends TableName {
  columns: { name: string; type: string; large: boolean }[];
}

export function prefixFor({ columns }: SourceLayout): string | undefined {
  const names = new Set(columns.map(({ name }) => name));
  return PREFIXES.find((prefix) => !columns.some(({ name }) => names.has(prefix + name)));
}

const row = (fields: Record<string, string | number>) => ({
  columns: Object.keys(fields).join(', '),
  values: Object.values(fields).join(', '),
});

const ofSource = ({ schema, name }: TableName) =>
  `SOURCE_OWNER = ${literal(schema)} AND SOURCE_TABLE = ${literal(name)} AND SOURCE_VIEW_QUAL = 0`;

/** Makes the steps that change what Capture does for one reader. Each is plain SQL, which a DBA can run instead. */
export class RegistrationSteps {
  /** Picks the reader's rows in IBMSNAP_PRUNCNTL and IBMSNAP_PRUNE_SET. */
  private readonly own: string;
  private readonly set: Record<string, string>;

  constructor(
    private readonly db: Database,
    private readonly capture: CaptureProgram,
    private readonly reader: LogReaderId,
  ) {
    this.own = `TARGET_SERVER = '${OURS}' AND APPLY_QUAL = ${literal(reader.id)}`;
    this.set = { TARGET_SERVER: `'${OURS}'`, APPLY_QUAL: literal(reader.id), SET_NAME: `'${OURS}'` };
  }

  keepChanges(): Step {
    const { columns, values } = row({ ...this.set, SYNCHPOINT: sequence(START), SYNCHTIME: 'CURRENT TIMESTAMP' });
    return sqlStep(this.db, "Have Db2's Capture program keep changes until they are read", [
      `INSERT INTO ${this.capture.name('PRUNE_SET')} (${columns}) VALUES (${values})`,
    ]);
  }

  stopKeepingChanges(): Step {
    return sqlStep(this.db, "Let Db2's Capture program prune what is unread", [
      `DELETE FROM ${this.capture.name('PRUNE_SET')} WHERE ${this.own}`,
      `DELETE FROM ${this.capture.name('SIGNAL')} WHERE SIGNAL_SUBTYPE = '${OURS}' AND SIGNAL_TIME < CURRENT TIMESTAMP - 10 MINUTES`,
    ]);
  }

  /** Old values are always kept, since a load needs them to take a table back to its snapshot. */
  register(table: SourceLayout): Step {
    const hash = createHash('sha256')
      .update(`${this.capture.schema} ${qualified(table)}`)
      .digest('hex');
    const changes = { schema: this.reader.controlSchema, name: `${OURS}_CD_${hash.slice(0, 16).toUpperCase()}` };
    const prefix = prefixFor(table)!;
    const definitions = [
      'IBMSNAP_COMMITSEQ VARCHAR(16) FOR BIT DATA NOT NULL',
      'IBMSNAP_INTENTSEQ VARCHAR(16) FOR BIT DATA NOT NULL',
      'IBMSNAP_OPERATION CHARACTER(1) NOT NULL',
      // Of a LOB, Capture only notes that it changed.
      ...table.columns.flatMap(({ name, type, large }) =>
        large ? [`${quote(name)} CHARACTER(1)`] : [`${quote(name)} ${type}`, `${quote(prefix + name)} ${type}`],
      ),
    ];
    const [owner, name] = [literal(changes.schema), literal(changes.name)];
    const { columns, values } = row({
      ...{ SOURCE_OWNER: literal(table.schema), SOURCE_TABLE: literal(table.name), SOURCE_VIEW_QUAL: 0 },
      ...{ GLOBAL_RECORD: "'N'", SOURCE_STRUCTURE: 1, SOURCE_CONDENSED: "'Y'", SOURCE_COMPLETE: "'Y'" },
      ...{ CD_OWNER: owner, CD_TABLE: name, PHYS_CHANGE_OWNER: owner, PHYS_CHANGE_TABLE: name },
      ...{ DISABLE_REFRESH: 0, ARCH_LEVEL: "'0801'", DESCRIPTION: `'${OURS}'`, BEFORE_IMG_PREFIX: literal(prefix) },
      ...{ CONFLICT_LEVEL: "'0'", CHG_UPD_TO_DEL_INS: "'N'", CHGONLY: "'N'", RECAPTURE: "'Y'", OPTION_FLAGS: "'NNNN'" },
      ...{ STOP_ON_ERROR: "'Y'", STATE: "'I'" },
    });
    return sqlStep(this.db, `Register ${formatTableName(table)} with Db2's Capture program`, [
      this.db.dialect.createTable(changes, definitions.join(',\n  ')),
      `CREATE UNIQUE INDEX ${qualified({ ...changes, name: `${changes.name}X` })} ON ${qualified(changes)} (IBMSNAP_COMMITSEQ, IBMSNAP_INTENTSEQ)`,
      // Its size swings, and statistics from when it was empty must not talk Db2 out of the index.
      `ALTER TABLE ${qualified(changes)} VOLATILE CARDINALITY`,
      `INSERT INTO ${this.capture.name('REGISTER')} (${columns})\n  VALUES (${values})`,
    ]);
  }

  /** The lock sees to it that no transaction has changes on both sides of the signal. */
  start(table: TableName, id: string, stamp: string): Step {
    const [claims, register] = [this.capture.name('PRUNCNTL'), this.capture.name('REGISTER')];
    const { columns, values } = row({
      ...this.set,
      ...{ TARGET_OWNER: literal(stamp), TARGET_TABLE: literal(id), TARGET_STRUCTURE: 8 },
      ...{ CNTL_SERVER: `'${OURS}'`, SYNCHPOINT: sequence(START), SYNCHTIME: 'CURRENT TIMESTAMP' },
      MAP_ID: `(SELECT CAST(COALESCE(MAX(CAST(MAP_ID AS INTEGER)), 0) + 1 AS VARCHAR(10)) FROM ${claims})`,
    });
    const copied = 'SOURCE_OWNER, SOURCE_TABLE, SOURCE_VIEW_QUAL, PHYS_CHANGE_OWNER, PHYS_CHANGE_TABLE';
    return gentleStep(this.db, `Start capturing ${formatTableName(table)}`, [
      `LOCK TABLE ${qualified(table)} IN SHARE MODE`,
      `DELETE FROM ${claims} WHERE ${this.own} AND ${ofSource(table)}`,
      `INSERT INTO ${claims} (${columns}, ${copied})\n  SELECT ${values}, ${copied}\n  FROM ${register} WHERE ${ofSource(table)}`,
      this.signal('CAPSTART', 'MAP_ID', `${claims} WHERE ${this.own} AND ${ofSource(table)}`),
    ]);
  }

  restamp(table: TableName, stamp: string): Step {
    return sqlStep(this.db, `Note the loads and partitions of ${formatTableName(table)}`, [
      `UPDATE ${this.capture.name('PRUNCNTL')} SET TARGET_OWNER = ${literal(stamp)} WHERE ${this.own} AND ${ofSource(table)}`,
    ]);
  }

  /** Capture takes signals in order, so its answer to a later one means that it has dealt with them. */
  awaitStarts(ids: string[]): Step {
    const run = async () => {
      await this.capture.now();
      for (const registration of await readRegistrations(this.capture)) {
        const claim = claimOf(registration, this.reader.id);
        if (!claim || !ids.includes(claim.tableId) || (registration.isActive && claim.after)) continue;
        throw new QrelayError(
          `Db2's Capture program did not start capturing ${formatTableName(registration.source)}. ${registration.stateInfo}`.trim(),
          `See ${this.capture.schema}.IBMSNAP_CAPTRACE, then run \`qrelay setup\` again.`,
        );
      }
    };
    return { summary: "Wait for Db2's Capture program to start", sql: [], run };
  }

  disclaim({ source }: Registration): Step {
    return sqlStep(this.db, `Stop reading the changes of ${formatTableName(source)}`, [
      `DELETE FROM ${this.capture.name('PRUNCNTL')} WHERE ${this.own} AND ${ofSource(source)}`,
    ]);
  }

  /** Capture would stop altogether if a change-data table went while it still wrote to it. */
  unregister(registrations: Registration[]): Step[] {
    const register = this.capture.name('REGISTER');
    const stops = registrations
      .filter(({ isRunning }) => isRunning)
      .map(({ source }) =>
        this.signal('CAPSTOP', literal(`${source.schema}.${source.name}`), `${register} WHERE ${ofSource(source)}`),
      );
    const stop = async () => {
      for (const statement of stops) await this.db.execute(raw(statement));
      await this.capture.now();
    };
    return [
      ...(stops.length > 0
        ? [{ summary: "Stop Db2's Capture program on these tables, and wait for it", sql: stops, run: stop }]
        : []),
      ...registrations.map(({ source, changes, hasChangeTable }) =>
        sqlStep(this.db, `Remove the registration of ${formatTableName(source)}`, [
          `DELETE FROM ${this.capture.name('PRUNCNTL')} WHERE ${ofSource(source)}`,
          `DELETE FROM ${register} WHERE ${ofSource(source)}`,
          ...(hasChangeTable ? [`DROP TABLE ${qualified(changes)}`] : []),
        ]),
      ),
    ];
  }

  private signal(subtype: string, input: string, from: string): string {
    return `INSERT INTO ${this.capture.name('SIGNAL')} (SIGNAL_TYPE, SIGNAL_SUBTYPE, SIGNAL_INPUT_IN, SIGNAL_STATE)\n  SELECT 'CMD', '${subtype}', ${input}, 'P' FROM ${from}`;
  }
}
