#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { messageOf, UsageError } from '../../libs/model/errors.ts';
import { VERSION } from '../../libs/runtime/version.ts';
import { addAlertCommands } from './commands/alerts.ts';
import { addAsnclpCommands } from './commands/asnclp.ts';
import { addCutoverCommands } from './commands/cutover.ts';
import { addDiffCommands } from './commands/diff.ts';
import { addExceptionCommands } from './commands/exceptions.ts';
import { addJobCommands } from './commands/job.ts';
import { addMarkCommand } from './commands/mark.ts';
import { addPublicationCommands } from './commands/publication.ts';
import { addQueueCommands } from './commands/queue.ts';
import { addRunStateCommands } from './commands/run-state.ts';
import { addServiceCommands } from './commands/services.ts';
import { addSetupCommands } from './commands/setup.ts';
import { addStatusCommands } from './commands/status.ts';
import { addGlobalOptions } from './options.ts';
import { printError } from './output.ts';

const program = new Command('qrelay')
  .description('Log-based database replication through durable queues, exactly once.')
  .version(VERSION)
  .exitOverride()
  .configureOutput({ outputError: (text) => printError(text.trimEnd()) })
  .configureHelp({ showGlobalOptions: true })
  .showHelpAfterError('Add --help for usage.')
  .addHelpText(
    'after',
    `
Examples:
  qrelay replicate postgres://app@db1/shop postgres://app@db2/copy
  qrelay setup --dry-run -c qrelay.yaml
  qrelay status --json

Exit codes: 0 success, 1 failure or not healthy, 2 usage or configuration error.`,
  );
addGlobalOptions(program);
for (const add of [
  addServiceCommands,
  addSetupCommands,
  addAsnclpCommands,
  addStatusCommands,
  addRunStateCommands,
  addExceptionCommands,
  addQueueCommands,
  addCutoverCommands,
  addDiffCommands,
  addJobCommands,
  addAlertCommands,
  addPublicationCommands,
  addMarkCommand,
]) {
  add(program);
}

// A reader such as `head` may go away early. The command still does all its work, and exits by how that went.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code === 'EPIPE') return;
  printError(`Cannot write the output: ${error.message}.`);
  process.exit(1);
});

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else {
    printError(messageOf(error));
    process.exitCode = error instanceof UsageError ? 2 : 1;
  }
}
// A connection that will not close must not keep the process.
process.stdout.write('', () => process.stderr.write('', () => setImmediate(() => process.exit())));
