import type { Command } from 'commander';
import type { Connections } from '../../../libs/control/connections.ts';
import type { Job } from '../../../libs/jobs/job.ts';
import { succeeded, verdictOf } from '../../../libs/jobs/verdict.ts';
import { cancelJob, findJob, listJobs, retryJob, waitForJob } from '../../../libs/operations/jobs.ts';
import { printJob, SHOWN_DIFFERENCES, watched, withDifferences } from '../job-output.ts';
import { numberBetween, withConnections } from '../options.ts';
import { print, printJson, printTable } from '../output.ts';

async function follow(connections: Connections, job: Job): Promise<void> {
  const last = await watched((watching) => waitForJob(connections, job, watching));
  await printJob(connections, last);
  if (!succeeded(last)) process.exitCode = 1;
}

export function addJobCommands(program: Command): void {
  const jobs = program.command('job').description('look at, cancel or retry loads, diffs and retries of exceptions');
  jobs
    .command('list')
    .description('list jobs with their progress, newest first')
    .option('--map <name>', 'only this queue map')
    .option('--open', 'only those that have not ended')
    .option('--limit <count>', 'how many', numberBetween(1, 100_000), 20)
    .option('--json', 'print JSON')
    .action(async ({ map, open, limit, json }, command) => {
      const found = await withConnections(command, (connections) =>
        listJobs(connections, { map, openOnly: open }, limit),
      );
      if (json) return printJson(found);
      if (found.length === 0) return print('No jobs.');
      printTable(
        ['ID', 'CREATED (UTC)', 'QUEUE MAP', 'KIND', 'STATE', 'CHUNKS', 'ROWS'],
        found.map((job) => [
          job.id,
          job.createdAt.slice(0, 19).replace('T', ' '),
          job.map,
          job.options.repair ? 'repair' : job.kind,
          verdictOf(job),
          `${job.progress.doneChunks}/${job.progress.chunks}`,
          job.progress.rows,
        ]),
      );
    });

  jobs
    .command('show <id>')
    .description("show one, with a diff's differences")
    .option('--limit <count>', 'how many differences', numberBetween(1, 100_000), SHOWN_DIFFERENCES)
    .option('--json', 'print JSON')
    .action((id: string, { limit, json }, command) =>
      withConnections(command, async (connections) => {
        const job = await findJob(connections, id);
        if (json) printJson(await withDifferences(connections, job, limit));
        else await printJob(connections, job, limit);
      }),
    );

  jobs
    .command('wait <id>')
    .description('wait for one to end, and run it here if nobody else does; exits 1 unless all is well')
    .action((id: string, _options, command) =>
      withConnections(command, async (connections) => follow(connections, await findJob(connections, id))),
    );

  jobs
    .command('cancel <id>')
    .description('end one; what it has committed stays')
    .action((id: string, _options, command) =>
      withConnections(command, async (connections) => print(await cancelJob(connections, id))),
    );

  jobs
    .command('retry <id>')
    .description('go on with one that has failed or was cancelled, and wait for it')
    .action((id: string, _options, command) =>
      withConnections(command, async (connections) => follow(connections, await retryJob(connections, id))),
    );
}
