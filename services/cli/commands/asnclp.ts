import { existsSync } from 'node:fs';
import { type Command, Option } from 'commander';
import { fileAlone } from '../../../libs/config/definitions.ts';
import type { Settings } from '../../../libs/config/read-file.ts';
import { toYaml } from '../../../libs/config/write-file.ts';
import { Connections } from '../../../libs/control/connections.ts';
import { messageOf, UsageError } from '../../../libs/model/errors.ts';
import { planAdoption } from '../../../libs/operations/adopt.ts';
import { exportSettings } from '../../../libs/operations/export.ts';
import type { Plan } from '../../../libs/setup/plan.ts';
import { printNote, writtenConfigOf } from '../options.ts';
import { confirm, print } from '../output.ts';
import { carryOut, printStep, REPLACE_ROWS, runStages } from './setup.ts';

interface ScriptFlags {
  dryRun?: boolean;
  toYaml?: boolean;
  yes?: boolean;
  replaceRows?: boolean;
}

/** Loaded on demand, so that other commands do not wait for the parser. */
const loadAsnclp = () => import('../../../libs/asnclp/index.ts');

function printYaml(settings: Settings): void {
  const { yaml, variables } = toYaml(settings);
  print(yaml.trimEnd());
  if (variables.length > 0) printNote(`Secrets are not written out. Set ${variables.join(', ')} in the environment.`);
}

async function convert(file: string, command: Command): Promise<void> {
  const { readScript, convertScript } = await loadAsnclp();
  const script = readScript(file);
  const hasFile =
    command.getOptionValueSourceWithGlobals('config') !== 'default' || existsSync(command.optsWithGlobals().config);
  const settings = convertScript(script, hasFile ? writtenConfigOf(command) : undefined);
  script.notes.list().forEach(printNote);
  printYaml(settings);
}

async function askFirst(plan: Plan, question: string, note: (notice: string) => void): Promise<void> {
  plan.notices.forEach(note);
  plan.throwIfRefused();
  plan.steps.forEach(printStep);
  if (plan.steps.length > 0) await confirm(question);
}

async function run(file: string, { dryRun, yes, replaceRows }: ScriptFlags, command: Command): Promise<void> {
  const { readScript, planScript, loginsOf, withLogins, withoutLogins } = await loadAsnclp();
  const script = readScript(file);
  const given = writtenConfigOf(command);
  const logins = loginsOf(script);
  // A plan that is shown first and then run has its notices twice.
  const noted = new Set<string>();
  const note = (notice: string) => {
    if (!noted.has(notice)) printNote(withoutLogins(notice, logins));
    noted.add(notice);
  };

  await Connections.use(withLogins(fileAlone(given), logins), async (connections) => {
    const { preview, stages, question } = await planScript(connections, given, script, replaceRows);
    script.notes.list().forEach(printNote);
    if (dryRun) return carryOut(await preview(), { dryRun, note });
    if (question && !yes) await askFirst(await preview(), question, note);
    await runStages(stages, note);
  }).catch((error) => {
    throw error instanceof UsageError ? error : new Error(withoutLogins(messageOf(error), logins));
  });
}

export function addAsnclpCommands(program: Command): void {
  program
    .command('asnclp <file>')
    .summary("run a script in IBM's ASNCLP language")
    .description(
      'Checks the whole script before it changes anything. Its database aliases are the names under `databases:`.',
    )
    .option('--dry-run', 'show what would be done')
    .addOption(
      new Option('--to-yaml', 'print the script as a configuration file, and ask no database').conflicts([
        'dryRun',
        'replaceRows',
      ]),
    )
    .option('-y, --yes', 'do not ask first, though the script has DROP or SET RUN SCRIPT LATER')
    .option(...REPLACE_ROWS)
    .action((file: string, flags: ScriptFlags, command) =>
      flags.toYaml ? convert(file, command) : run(file, flags, command),
    );

  program
    .command('export')
    .description('print what the control tables hold as a configuration file')
    .action((_options, command) => {
      const given = writtenConfigOf(command);
      return Connections.use(fileAlone(given), async (connections) => {
        const { settings, notices } = await exportSettings(connections, given);
        notices.forEach(printNote);
        printYaml(settings);
      });
    });

  program
    .command('adopt')
    .description('let the file own the queue maps and publications that it names, in place of scripts and the console')
    .option('--dry-run', 'show what would be done')
    .action(({ dryRun }, command) => {
      const given = writtenConfigOf(command);
      return Connections.use(fileAlone(given), async (connections) =>
        carryOut(await planAdoption(connections, given), { dryRun }),
      );
    });
}
