import type { Command } from 'commander';
import { openSource } from '../../../libs/control/lookup.ts';
import { withConnections } from '../options.ts';
import { print } from '../output.ts';

export function addMarkCommand(program: Command): void {
  program
    .command('mark-sql <database> <name>')
    .description('print the SQL that marks the rest of a transaction at a source, for `ignoreMarked`')
    .action((database: string, name: string, _options, command) =>
      withConnections(command, async (connections) => {
        const { control, installation } = await openSource(connections, database);
        const { dialect } = control.session;
        for (const statement of dialect.routines.marking(dialect, installation, name)) print(`${statement};`);
      }),
    );
}
