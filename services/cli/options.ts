import { setTimeout } from 'node:timers/promises';
import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Config } from '../../libs/config/config.ts';
import { directConfig } from '../../libs/config/direct.ts';
import { DEFAULT_FILE, readWrittenConfig, type WrittenConfig } from '../../libs/config/read-file.ts';
import { Connections } from '../../libs/control/connections.ts';
import type { Side } from '../../libs/control/layout.ts';
import { SIDES } from '../../libs/control/script-definitions.ts';
import { UsageError } from '../../libs/model/errors.ts';
import { openConfigured, Unanswered } from '../../libs/operations/scripted.ts';
import { printError } from './output.ts';

const RETRY_MS = 1000;

export function addGlobalOptions(program: Command): void {
  program
    .addOption(new Option('-c, --config <file>', 'the configuration file').default(DEFAULT_FILE).env('QRELAY_CONFIG'))
    .option('--source <url>', 'with --target and no file: the pair of databases that `replicate` was given')
    .option('--target <url>', 'see --source')
    .addOption(
      new Option('--log-level <level>', 'how much services log')
        .choices(['debug', 'info', 'warn', 'error'])
        .default('info')
        .env('QRELAY_LOG_LEVEL'),
    );
}

/** For the commands that have no use for --source and --target. */
export function writtenConfigOf(command: Command): WrittenConfig {
  if (directConfigOf(command)) throw new UsageError(`${command.name()} needs a file.`, 'Name it with -c FILE.');
  return readWrittenConfig(command.optsWithGlobals().config, process.env);
}

function directConfigOf(command: Command): Config | undefined {
  const { source, target } = command.optsWithGlobals<{ source?: string; target?: string }>();
  if (source === undefined && target === undefined) return undefined;
  if (source === undefined || target === undefined) throw new UsageError('--source and --target go together.');
  return directConfig(source, target);
}

/** The sides without which a command has nothing to do for a queue map. */
const SIDES_NEEDED: Record<string, readonly Side[]> = {
  capture: ['source'],
  apply: ['target'],
  setup: SIDES,
  run: SIDES,
};

async function connectionsOf(command: Command, tell: (notice: string) => unknown): Promise<Connections> {
  const direct = directConfigOf(command);
  if (direct) return new Connections(direct);
  const { side } = command.opts<{ side?: Side }>();
  const sides = side ? [side] : (SIDES_NEEDED[command.name()] ?? []);
  const { connections, notices } = await openConfigured(writtenConfigOf(command), sides);
  for (const notice of notices) await tell(notice);
  return connections;
}

export const printNote = (notice: string) => printError(`Note: ${notice}`);

export async function withConnections<T>(
  command: Command,
  body: (connections: Connections) => Promise<T>,
  tell: (notice: string) => unknown = printNote,
): Promise<T> {
  const connections = await connectionsOf(command, tell);
  return body(connections).finally(() => connections.close());
}

export function configOf(command: Command): Promise<Config> {
  return withConnections(command, async ({ config }) => config);
}

/** A service outlasts an outage of the databases that hold its definitions. */
export async function serviceConfigOf(command: Command): Promise<Config> {
  const { createLogger } = await import('../../libs/runtime/log.ts');
  const warn = async (text: string) => (await createLogger(command.optsWithGlobals().logLevel)).warn(text);
  for (let warned = ''; ; await setTimeout(RETRY_MS)) {
    try {
      return await withConnections(command, async ({ config }) => config, warn);
    } catch (error) {
      // `run` begins with setup, which would fail.
      if (!(error instanceof Unanswered) || command.name() === 'run') throw error;
      if (error.message !== warned) await warn(`${error.message} (retrying)`);
      warned = error.message;
    }
  }
}

export function numberBetween(min: number, max: number, whole = true): (text: string) => number {
  return (text) => {
    const value = text.trim() === '' ? Number.NaN : Number(text);
    if (value >= min && value <= max && (!whole || Number.isInteger(value))) return value;
    throw new InvalidArgumentError(`Give a ${whole ? 'whole ' : ''}number from ${min} to ${max}.`);
  };
}

export const sideOption = () => new Option('--side <side>', 'change only this side').choices(['source', 'target']);

/** Lists may be given with blanks or with commas between their items. */
export const splitLists = (items?: string[]) => items?.flatMap((item) => item.match(/(?:"[^"]*"|[^,])+/g) ?? []);
