import type { Command } from 'commander';
import { listAlerts, sendTestAlert } from '../../../libs/alerts/operations.ts';
import { listSchedules, runSchedule, type ScheduleStatus } from '../../../libs/schedules/operations.ts';
import { configOf, withConnections } from '../options.ts';
import { print, printError, printJson, printTable } from '../output.ts';

const toSeconds = (time?: string | null) => time?.replace(/\.\d+Z$/, 'Z');

function addAlerts(alerts: Command): void {
  alerts
    .command('list', { isDefault: true })
    .description('show the alerts that are firing; exits 1 if no process is checking')
    .option('--json', 'print JSON')
    .action(async ({ json }, command) => {
      const config = await configOf(command);
      const { firing, problem } = await listAlerts(config);
      if (problem) {
        printError(problem);
        process.exitCode = 1;
      }
      if (json) return printJson(firing);
      if (firing.length === 0 && problem) return;
      if (firing.length === 0) return print(config.alerts ? 'No alerts are firing.' : 'No alerts are configured.');
      printTable(
        ['KIND', 'SINCE', 'UNDELIVERED', 'WHAT'],
        firing.map(({ kind, since, undelivered, summary }) => [
          kind,
          toSeconds(since),
          undelivered.join(', ') || null,
          summary,
        ]),
      );
    });

  alerts
    .command('test')
    .description('send a test alert by every channel; exits 1 if one fails')
    .action(async (_options, command) => {
      for (const { channel, error } of await sendTestAlert(await configOf(command))) {
        if (error === null) print(`${channel}: sent.`);
        else {
          printError(`${channel}: not sent. ${error}`);
          process.exitCode = 1;
        }
      }
    });
}

function printSchedules(all: ScheduleStatus[]): void {
  printTable(
    ['SCHEDULE', 'CRON', 'TIME ZONE', 'LAST RUN', 'OUTCOME', 'NEXT RUN'],
    all.map(({ name, cron, timeZone, last, next }) => [
      name,
      cron,
      timeZone,
      toSeconds(last?.started),
      last?.state,
      toSeconds(next),
    ]),
  );
  for (const { name, last, problem } of all) if (problem ?? last?.reason) print(`${name}: ${problem ?? last?.reason}`);
}

function addSchedules(schedule: Command): void {
  schedule
    .command('list', { isDefault: true })
    .description('show each schedule with its last and next run')
    .option('--json', 'print JSON')
    .action(async ({ json }, command) => {
      const all = await withConnections(command, listSchedules);
      if (json) printJson(all);
      else if (all.length === 0) print('No schedules are configured.');
      else printSchedules(all);
      if (all.some(({ problem }) => problem)) process.exitCode = 1;
    });

  schedule
    .command('run <name>')
    .description("run a schedule's steps now; exits 1 if one fails")
    .action(async (name: string, _options, command) => {
      const run = await runSchedule(await configOf(command), name, (level, text) =>
        (level === 'info' ? print : printError)(text),
      );
      if (run.state === 'succeeded') print('Done.');
      else process.exitCode = 1;
    });
}

export function addAlertCommands(program: Command): void {
  addAlerts(program.command('alerts').description('list the alerts that are firing, or send a test alert'));
  addSchedules(program.command('schedule').alias('schedules').description('list schedules, or run one now'));
}
