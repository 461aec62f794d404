import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Config } from '../../libs/config/config.ts';
import { directConfig } from '../../libs/config/direct.ts';
import { DEFAULT_FILE, readConfig } from '../../libs/config/read-file.ts';
import { UsageError } from '../../libs/model/errors.ts';
import { Connections } from '../../libs/operations/connections.ts';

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

export function configOf(command: Command): Config {
  const { config, source, target } = command.optsWithGlobals<{ config: string; source?: string; target?: string }>();
  if (source === undefined && target === undefined) return readConfig(config, process.env);
  if (source === undefined || target === undefined) throw new UsageError('--source and --target go together.');
  return directConfig(source, target);
}

export function withConnections<T>(command: Command, body: (connections: Connections) => Promise<T>): Promise<T> {
  return Connections.use(configOf(command), body);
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
