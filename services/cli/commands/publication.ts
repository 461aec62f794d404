import { type Command, Option } from 'commander';
import { tailConfig } from '../../../libs/config/direct.ts';
import { FORMAT_CODES } from '../../../libs/model/publication.ts';
import { describePublication, requirePublication } from '../../../libs/operations/publications.ts';
import { splitLists, withConnections } from '../options.ts';
import { print, printError, printJson, printTable } from '../output.ts';
import { refresh } from './setup.ts';

function printLayout({
  name,
  format,
  message,
  destination,
  header,
  tables,
}: Awaited<ReturnType<typeof describePublication>>): void {
  print(`${name}: ${format}, a message for each ${message}, to ${destination}`);
  if (header) print(`Fields 1 to ${header.length}: ${header.join(', ')}`);
  for (const { name, schemaVersion, columns } of tables) {
    print(`\n${name} (schemaVersion ${schemaVersion})`);
    const extra = header ? ['BEFORE FIELD', 'AFTER FIELD'] : format === 'xml' ? ['ELEMENT'] : [];
    printTable(
      ['COLUMN', 'TYPE', 'KEY', ...extra],
      columns.map(({ name, type, key, ...rest }) => [name, type, key ? 'yes' : '', ...Object.values(rest)]),
    );
  }
}

export function addPublicationCommands(program: Command): void {
  program
    .command('tail <source-url>')
    .summary("print a database's changes as they are committed, with no file and no broker")
    .description('Prints changes from now on. It alters no table, and its replication slot goes when it does.')
    .addOption(new Option('--format <format>', 'of the messages').choices(Object.keys(FORMAT_CODES)).default('json'))
    .option('--tables <pattern...>', 'tables or patterns (default: all)')
    .option('--snapshot', 'print the present rows first')
    .action(async (source: string, { format, tables, snapshot }) => {
      const config = tailConfig(source, { format, snapshot }, splitLists(tables));
      const stop = new AbortController();
      for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => stop.abort());
      // A write that fails ends the tail, which must still tidy up. A reader such as `head` leaving is no fault.
      process.stdout.removeAllListeners('error').on('error', () => {});
      await (await import('../../capture/tail.ts')).tail(config, stop.signal, printError).catch((error) => {
        if (error.code !== 'EPIPE') throw error;
      });
    });

  const publication = program
    .command('publication')
    .description('show what consumers of a publication get, or send them a snapshot');
  publication
    .command('describe [name]')
    .description("print each table's columns as the messages carry them")
    .option('--json', 'print JSON')
    .action((name: string | undefined, { json }, command) =>
      withConnections(command, async (connections) => {
        const { config } = connections;
        const layouts = [];
        for (const one of name === undefined ? config.publications : [requirePublication(config, name)]) {
          layouts.push(await describePublication(connections, one));
        }
        if (json) printJson(name === undefined ? layouts : layouts[0]);
        else if (layouts.length === 0) print('No publications are configured.');
        else layouts.forEach(printLayout);
      }),
    );

  publication
    .command('snapshot <name>')
    .description('publish the present rows of all its tables, or with NAME/TABLE of one, between two changes')
    .action((name: string, _options, command) =>
      withConnections(command, (connections) => {
        requirePublication(connections.config, name);
        return refresh(connections, name, {});
      }),
    );
}
