import { type Command, Option } from 'commander';
import { type Config, findQueueMap, sourceNames } from '../../../libs/config/config.ts';
import { directConfig } from '../../../libs/config/direct.ts';
import { UsageError } from '../../../libs/model/errors.ts';
import { numberBetween, serviceConfigOf, splitLists } from '../options.ts';
import type { ServeOptions, Services } from '../serve.ts';
import { REPLACE_ROWS } from './setup.ts';

function service(program: Command, usage: string): Command {
  return program
    .command(usage)
    .addOption(
      new Option('--port <port>', 'for /healthz, /readyz, /metrics and the console; 0 picks a free one')
        .env('QRELAY_PORT')
        .default(0)
        .argParser(numberBetween(0, 65535)),
    )
    .addOption(new Option('--host <address>', 'where to listen').env('QRELAY_HOST').default('127.0.0.1'));
}

/** Loaded on demand, so that the short commands start quickly. */
async function serve(command: Command, config: Config, services: Services): Promise<void> {
  await (await import('../serve.ts')).serve(config, services, command.optsWithGlobals<ServeOptions>());
}

function serveAll(command: Command, config: Config): Promise<void> {
  const { replaceRows, prune } = command.opts();
  const setup = { replaceRows, prune };
  return serve(command, config, {
    setup,
    sources: sourceNames(config),
    maps: config.queueMaps,
    jobs: true,
    admin: true,
  });
}

async function withBroker(command: Command): Promise<Config> {
  const config = await serviceConfigOf(command);
  if (config.broker || (command.name() === 'capture' && config.queueMaps.length === 0)) return config;
  throw new UsageError(
    `With no broker, ${command.name()} cannot run by itself.`,
    'Use `qrelay run`, or add `broker:` to the configuration.',
  );
}

export function addServiceCommands(program: Command): void {
  service(program, 'replicate <source-url> <target-url>')
    .summary('copy one database to another and keep it up to date, with no file')
    .description(
      'Creates the missing target tables, loads them, and applies every later change until it is stopped. Run it again to resume.',
    )
    .option('--tables <pattern...>', 'tables or patterns, such as public.orders or "sales.*" (default: all)')
    .option('--prune', 'stop replicating the tables that an earlier run had and this one has not')
    .option(...REPLACE_ROWS)
    .action((source: string, target: string, { tables }, command) =>
      serveAll(command, directConfig(source, target, splitLists(tables))),
    );

  service(program, 'run')
    .description('run setup, then every service in one process')
    .option(...REPLACE_ROWS)
    .action(async (_options, command) => serveAll(command, await serviceConfigOf(command)));

  service(program, 'jobs')
    .description('run loads, refreshes, diffs, schedules and alerts')
    .action(async (_options, command) =>
      serve(command, await serviceConfigOf(command), { sources: [], maps: [], jobs: true }),
    );

  service(program, 'admin')
    .description('serve the REST API and the web console')
    .action(async (_options, command) =>
      serve(command, await serviceConfigOf(command), { sources: [], maps: [], admin: true }),
    );

  service(program, 'capture')
    .description("read the sources' logs and send their transactions to the broker")
    .option('--database <name...>', 'only these sources (default: all)')
    .action(async ({ database }, command) => {
      const config = await withBroker(command);
      const all = sourceNames(config);
      const sources = splitLists(database) ?? all;
      const unknown = sources.find((name) => !all.includes(name));
      if (unknown) throw new UsageError(`"${unknown}" is not a source.`, `The sources are: ${all.join(', ')}.`);
      return serve(command, config, { sources: [...new Set(sources)], maps: [] });
    });

  service(program, 'apply')
    .description('apply the queued transactions to their targets, and load new tables')
    .option('--map <name...>', 'only these queue maps (default: all)')
    .action(async ({ map }, command) => {
      const config = await withBroker(command);
      const maps = splitLists(map)?.map((name) => findQueueMap(config, name)) ?? config.queueMaps;
      if (maps.length === 0) throw new UsageError('There is no queue map to apply.');
      return serve(command, config, { sources: [], maps: [...new Set(maps)] });
    });
}
