import type { Command } from 'commander';
import { command as commandLine } from '../../../libs/control/advice.ts';
import type { Connections } from '../../../libs/control/connections.ts';
import { findNamed } from '../../../libs/control/lookup.ts';
import type { DiffOptions, Job } from '../../../libs/jobs/job.ts';
import { succeeded, verdictOf } from '../../../libs/jobs/verdict.ts';
import { UsageError } from '../../../libs/model/errors.ts';
import { diff, startDiff } from '../../../libs/operations/diff.ts';
import { printJob, SHOWN_DIFFERENCES, watched, withDifferences } from '../job-output.ts';
import { numberBetween, withConnections } from '../options.ts';
import { print, printJson } from '../output.ts';

export function withConditions(command: Command): Command {
  return command
    .option('--where <condition>', 'only the rows that meet this SQL condition on either side')
    .option('--target-where <condition>', "the same condition in the target's words, where those differ");
}

/** With no name, every queue map is compared. */
export async function runDiff(
  connections: Connections,
  name: string | undefined,
  options: DiffOptions & { json?: boolean; detach?: boolean; limit?: number },
): Promise<void> {
  const { config } = connections;
  const { json, detach, limit = SHOWN_DIFFERENCES } = options;
  const all = name === undefined ? config.queueMaps.map((map) => ({ map })) : [await findNamed(connections, name)];
  if (all.length === 0) throw new UsageError('There is no queue map to compare.');
  const jobs: Job[] = [];
  for (const named of all) {
    const job = await (detach
      ? startDiff(connections, named, options)
      : watched((watching) => diff(connections, named, options, watching)));
    jobs.push(json ? await withDifferences(connections, job, limit) : job);
    if (!json && detach) print(`Started job ${job.id}. To follow it: ${commandLine(config, 'job', 'wait', job.id)}`);
    else if (!json) await printJob(connections, job, limit);
    if (job.state === 'cancelled') break;
  }
  if (json) printJson(jobs);
  // Tables that flow both ways are compared in one direction, which leaves nothing to the other.
  const compared = jobs.filter((job) => verdictOf(job) !== 'not-compared');
  if (!detach && (compared.length === 0 || !compared.every(succeeded))) process.exitCode = 1;
}

export function addDiffCommands(program: Command): void {
  withConditions(program.command('diff'))
    .summary('compare targets with their sources while both are written; exits 1 if they differ')
    .description(
      'Changes that are on their way are not taken for differences. Exits 0 if all is the same, or has been repaired.',
    )
    .argument('[name]', "a queue map, a subscription's source table, or MAP/TABLE (default: every queue map)")
    .option('--repair', "make each row that differs the source's, with replication running")
    .option('--limit <count>', 'how many differences to show', numberBetween(1, 100_000), SHOWN_DIFFERENCES)
    .option('--detach', 'leave it to `qrelay run` or `qrelay jobs`, and do not wait')
    .option('--json', 'print JSON')
    .action((name: string | undefined, options, command) =>
      withConnections(command, (connections) => runDiff(connections, name, options)),
    );
}
