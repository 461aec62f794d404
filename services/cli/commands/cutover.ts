import type { Command } from 'commander';
import { type Config, findQueueMap } from '../../../libs/config/config.ts';
import { command as commandLine } from '../../../libs/control/advice.ts';
import { listProblems } from '../../../libs/model/errors.ts';
import { type CutoverReport, cutOver } from '../../../libs/operations/cutover.ts';
import { configOf, numberBetween } from '../options.ts';
import { confirm, print, printError, printJson } from '../output.ts';

const bullets = (lines: string[]) => lines.map((line) => `  - ${line}`).join('\n');

function printReport(config: Config, report: CutoverReport, dryRun: boolean): void {
  const { changes, leftBehind, notices, problems, safe } = report;
  if (dryRun)
    for (const { summary, sql } of changes) print(`${summary}\n${sql.map((line) => `    ${line};`).join('\n')}`);
  if (leftBehind.length > 0)
    print(`Not carried over. Create what your application needs of these:\n${bullets(leftBehind)}`);
  for (const notice of notices) print(`Note: ${notice}`);
  if (problems.length > 0) print(`NOT safe to switch:\n${listProblems(problems)}`);
  else if (!safe)
    print('The rows are equal and the source is quiet. Without --dry-run, cutover makes the changes above.');
  else {
    const proviso = leftBehind.length > 0 ? ', but for what was not carried over' : '';
    print(`Safe to switch${proviso}. Users and their privileges are yours to set up at the target.`);
    print(`Afterwards, stop qrelay and run: ${commandLine(config, 'teardown')}`);
  }
  if (changes.every(({ state }) => state === 'planned') && (dryRun || !safe)) print('Nothing was changed.');
}

export function addCutoverCommands(program: Command): void {
  program
    .command('cutover')
    .summary("make a queue map's target ready to take over from its source; exits 1 unless it is safe to switch")
    .description(
      'Waits for the last change, compares the rows, advances sequences, and adds defaults, checks and foreign keys. It can be run any number of times.',
    )
    .argument('[map]', 'the queue map; not needed if there is only one')
    .option('--dry-run', 'check everything, show the SQL, and change nothing')
    .option('-y, --yes', 'do not ask first')
    .option('--json', 'print JSON')
    .option('--strict', 'call it unsafe if anything, such as a trigger or a view, is not carried over')
    .option('--quiet <seconds>', 'how long the source must go unwritten', numberBetween(0, 86_400, false), 3)
    .option('--timeout <seconds>', 'how long to wait for the last change', numberBetween(0, 2_000_000, false), 300)
    .action(
      async (name: string | undefined, { dryRun = false, strict = false, yes, json, quiet, timeout }, command) => {
        const config = await configOf(command);
        const [first, ...more] = config.queueMaps;
        if (name === undefined && (!first || more.length > 0)) command.error("error: missing required argument 'map'");
        const report = await cutOver(config, findQueueMap(config, name ?? first!.name), {
          dryRun,
          strict,
          quietSeconds: quiet,
          timeoutSeconds: timeout,
          tell: json ? printError : print,
          async approve(changes) {
            if (yes) return;
            printError(bullets(changes.map(({ summary }) => summary)));
            await confirm('Make these changes at the target, if the source is quiet and the rows are equal?');
          },
        });
        if (json) printJson(report);
        else printReport(config, report, dryRun);
        if (report.problems.length > 0) process.exitCode = 1;
      },
    );
}
