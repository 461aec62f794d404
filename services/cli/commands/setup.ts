import { type Command, Option } from 'commander';
import { FILE_INSTALLATION } from '../../../libs/config/read-file.ts';
import type { Connections } from '../../../libs/control/connections.ts';
import { findNamed } from '../../../libs/control/lookup.ts';
import type { DiffOptions } from '../../../libs/jobs/job.ts';
import { UsageError } from '../../../libs/model/errors.ts';
import { findPublication, findPublishedTable } from '../../../libs/operations/publications.ts';
import { planRefresh, type RefreshOptions } from '../../../libs/operations/refresh.ts';
import type { Plan, PlannedStep } from '../../../libs/setup/plan.ts';
import { planSetup, previewSetup } from '../../../libs/setup/setup.ts';
import { planTeardown } from '../../../libs/setup/teardown.ts';
import { printNote, sideOption, withConnections } from '../options.ts';
import { confirm, print } from '../output.ts';
import { runDiff, withConditions } from './diff.ts';

export const REPLACE_ROWS = ['--replace-rows', 'let new subscriptions empty target tables that hold rows'] as const;

export const printStep = ({ place, summary }: PlannedStep) => summary && print(`${place}: ${summary}`);

/** Printed whatever the problems, since a DBA running it is how most of them are mended. */
function printSql(plan: Plan): void {
  // The two sides' control tables in one database share their schema and the table of their versions.
  const created = new Set<string>();
  for (const { place, summary, sql } of plan.steps.filter((step) => step.sql.length > 0)) {
    const statements = sql.filter((statement) => !created.has(`${place} ${statement}`));
    for (const statement of sql) if (statement.startsWith('CREATE ')) created.add(`${place} ${statement}`);
    const heading = `${place}: ${summary}`.replace(/\p{Cc}/gu, ' ');
    process.stdout.write(`-- ${heading}\n${statements.map((statement) => `${statement};\n`).join('')}\n`);
  }
  plan.notices.forEach(printNote);
  plan.throwIfRefused();
}

export async function runStages(stages: AsyncIterable<Plan>, note = printNote): Promise<void> {
  let steps = 0;
  for await (const plan of stages) {
    plan.notices.forEach(note);
    await plan.run(printStep);
    steps += plan.steps.length;
  }
  print(steps === 0 ? 'Nothing to do.' : 'Done.');
}

export async function carryOut(
  plan: Plan,
  { dryRun, question, note = printNote }: { dryRun?: boolean; question?: string; note?: typeof printNote },
): Promise<void> {
  plan.notices.forEach(note);
  plan.throwIfRefused();
  if (plan.steps.length === 0) return print('Nothing to do.');
  if (dryRun || question) plan.steps.forEach(printStep);
  if (dryRun) return print('This was a dry run: nothing was changed.');
  if (question) await confirm(question);
  await plan.run(question ? () => {} : printStep);
  print('Done.');
}

const DIFFERENTIAL: Record<string, DiffOptions> = {
  fix: { repair: true, log: false },
  'fix-and-log': { repair: true },
  log: {},
};

const COMPARING = ['differential', 'where', 'targetWhere'];

interface RefreshFlags extends RefreshOptions, Pick<DiffOptions, 'where' | 'targetWhere'> {
  dryRun?: boolean;
  yes?: boolean;
  differential?: string;
}

export async function refresh(connections: Connections, name: string, flags: RefreshFlags): Promise<void> {
  const { dryRun, yes, keepRows, external, where, targetWhere } = flags;
  const differential = flags.differential ?? ((where ?? targetWhere) === undefined ? undefined : 'fix');
  const publication = findPublication(connections.config, name);
  if (publication) {
    if (differential || external) throw new UsageError(`${name} is published, so it has no target to compare or load.`);
    const subscription = await findPublishedTable(connections, publication, name);
    for await (const plan of planSetup(connections, { refresh: { map: publication.name, subscription, keepRows } }))
      await carryOut(plan, { dryRun });
  } else if (differential) {
    const mode = DIFFERENTIAL[dryRun ? 'log' : differential]!;
    if (mode.repair && !yes) await confirm(`Replace the rows of ${name} that differ from the source's?`);
    await runDiff(connections, name, { ...mode, where, targetWhere });
  } else {
    const question = yes || keepRows || external ? undefined : 'Replace the rows of these tables?';
    for await (const plan of planRefresh(connections, await findNamed(connections, name), flags))
      await carryOut(plan, { dryRun, question });
  }
}

function destructive(program: Command, usage: string): Command {
  return program.command(usage).option('--dry-run', 'show what would be done').option('-y, --yes', 'do not ask first');
}

export function addSetupCommands(program: Command): void {
  program
    .command('setup')
    .summary('check prerequisites, then create control tables, queues, slots and target tables')
    .description(
      'Reports every unmet prerequisite with its fix, and changes nothing until all are met. It can be run any number of times.',
    )
    .option('--dry-run', 'show what would be done')
    .option('--print-sql', 'print the SQL that would be run, and run none')
    .addOption(sideOption())
    .option('--prune', 'also remove the subscriptions and queue maps that are no longer in the file')
    .option(...REPLACE_ROWS)
    .action((options, command) =>
      withConnections(command, async (connections) => {
        if (connections.config.installation !== FILE_INSTALLATION) {
          throw new UsageError('setup needs a file.', '`qrelay replicate` sets itself up, and takes --prune too.');
        }
        if (options.printSql) printSql(await previewSetup(connections, options));
        else if (options.dryRun) await carryOut(await previewSetup(connections, options), options);
        else await runStages(planSetup(connections, options));
      }),
    );

  withConditions(destructive(program, 'refresh <name>'))
    .description(
      'empty the target tables of a queue map or subscription, and load them again; for a publication, send a snapshot',
    )
    .addOption(
      new Option('--differential [mode]', 'write only the rows that differ, while the tables stay active')
        .choices(Object.keys(DIFFERENTIAL))
        .preset('fix'),
    )
    .addOption(new Option('--external', 'keep their changes while you load the tables yourself').conflicts(COMPARING))
    .addOption(
      new Option(
        '--keep-rows',
        'load nothing, and only clear the out-of-sync mark: you have mended the target yourself',
      ).conflicts([...COMPARING, 'external']),
    )
    .action((name: string, options, command) =>
      withConnections(command, (connections) => refresh(connections, name, options)),
    );

  destructive(program, 'teardown')
    .description('remove slots, publications, queues and control tables; target tables and their rows stay')
    .addOption(sideOption())
    .action(({ dryRun, yes, side }, command) =>
      withConnections(command, async (connections) => {
        await carryOut(await planTeardown(connections, side), {
          dryRun,
          question: yes ? undefined : 'Changes not yet applied will be lost. Go ahead?',
        });
      }),
    );
}
