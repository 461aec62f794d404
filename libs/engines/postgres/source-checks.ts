import { type Problem, problemsWhere } from '../../model/errors.ts';
import { formatTableName } from '../../model/table.ts';
import { qualified, quote } from './dialect.ts';
import type { Member, ServerFacts } from './source-facts.ts';

export const OLDEST_VERSION = 140000;

export function serverProblems(server: ServerFacts, needsSlot: boolean): Problem[] {
  const user = quote(server.user);
  return problemsWhere([
    [server.standby, 'The source is a standby.', 'Point the URL at the primary.'],
    [
      server.walLevel !== 'logical',
      `wal_level is "${server.walLevel}", and reading the log needs "logical".`,
      'Run ALTER SYSTEM SET wal_level = logical; and restart the server. On RDS and Aurora, set rds.logical_replication = 1.',
    ],
    [
      !server.canReplicate,
      `The role ${user} may not read the log.`,
      server.hasRdsRole ? `Run: GRANT rds_replication TO ${user};` : `Run: ALTER ROLE ${user} REPLICATION;`,
    ],
    [
      needsSlot && server.freeSlots < 2,
      'There are not two free replication slots: capture takes one, and a load another for a moment.',
      'Raise max_replication_slots and restart the server, or drop a slot that is not used.',
    ],
    [
      /(^|[\s,("])\*/.test(server.synchronousStandbys),
      'synchronous_standby_names holds "*", so commits could come to wait for capture.',
      'List the real standbys by name.',
    ],
  ]);
}

export function tableProblems(server: ServerFacts, member: Member): Problem[] {
  const name = formatTableName(member);
  const user = quote(server.user);
  // Partitions are read through their table, whose grants and policies are the ones that count.
  const isRoot = member.id === member.rootId;
  return problemsWhere([
    [
      !member.logged,
      `${name} is unlogged or foreign, so its changes are not in the log.`,
      `Run ALTER TABLE ${qualified(member)} SET LOGGED; or leave the table out.`,
    ],
    [
      isRoot && !member.readable,
      `The role ${user} may not read ${name}.`,
      `Run: GRANT USAGE ON SCHEMA ${quote(member.schema)} TO ${user}; GRANT SELECT ON ${qualified(member)} TO ${user};`,
    ],
    [
      isRoot && member.hidesRows,
      `Row security on ${name} would hide rows from the load.`,
      `Run: ALTER ROLE ${user} BYPASSRLS;`,
    ],
  ]);
}
