import type { Command } from 'commander';
import { FILE_INSTALLATION } from '../../../libs/config/read-file.ts';
import { UsageError } from '../../../libs/model/errors.ts';
import type { Connections } from '../../../libs/operations/connections.ts';
import { findNamed } from '../../../libs/operations/lookup.ts';
import { findPublication, findPublishedTable } from '../../../libs/operations/publications.ts';
import { planTeardown } from '../../../libs/operations/teardown.ts';
import type { Plan, PlannedStep } from '../../../libs/setup/plan.ts';
import { planSetup } from '../../../libs/setup/setup.ts';
import { sideOption, withConnections } from '../options.ts';
import { confirm, print, printError } from '../output.ts';

export const REPLACE_ROWS = ['--replace-rows', 'let new subscriptions empty target tables that hold rows'] as const;

const printStep = ({ place, summary }: PlannedStep) => summary && print(`${place}: ${summary}`);

/** Printed whatever the problems, since a DBA running it is how most of them are mended. */
function printSql({ steps }: Plan): void {
  for (const { place, summary, sql } of steps.filter((step) => step.sql.length > 0)) {
    process.stdout.write(
      `-- ${`${place}: ${summary}`.replace(/\p{Cc}/gu, ' ')}\n${sql.map((statement) => `${statement};\n`).join('')}\n`,
    );
  }
}

async function carryOut(plan: Plan, { dryRun, question }: { dryRun?: boolean; question?: string }): Promise<void> {
  for (const notice of plan.notices) printError(`Note: ${notice}`);
  plan.throwIfRefused();
  if (plan.steps.length === 0) return print('Nothing to do.');
  if (dryRun || question) plan.steps.forEach(printStep);
  if (dryRun) return print('This was a dry run: nothing was changed.');
  if (question) await confirm(question);
  await plan.run(question ? () => {} : printStep);
  print('Done.');
}

export async function refresh(
  connections: Connections,
  name: string,
  { dryRun, yes, keepRows }: Record<string, boolean | undefined>,
) {
  const publication = findPublication(connections.config, name);
  const named = publication ? undefined : await findNamed(connections, name);
  const map = (publication ?? named!.map).name;
  const subscription = publication
    ? await findPublishedTable(connections, publication, name)
    : named!.subscription?.name;
  for await (const plan of planSetup(connections, { refresh: { map, subscription, keepRows } })) {
    await carryOut(plan, {
      dryRun,
      question: yes || keepRows || publication ? undefined : 'Replace the rows of these tables?',
    });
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
        let stages = 0;
        for await (const plan of planSetup(connections, options)) {
          if (stages++ > 0 && plan.isRefused && (options.dryRun || options.printSql)) {
            return printError('Note: maps that read what other maps write can be planned only once those are set up.');
          }
          if (options.printSql) printSql(plan);
          if (options.printSql) plan.throwIfRefused();
          else await carryOut(plan, options);
        }
      }),
    );

  destructive(program, 'refresh <name>')
    .description(
      'empty the target tables of a queue map or subscription, and load them again; for a publication, send a snapshot',
    )
    .option('--keep-rows', 'load nothing, and only clear the out-of-sync mark: you have mended the target yourself')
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
