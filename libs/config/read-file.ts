import { dirname } from 'node:path';
import { type Document, isMap, isNode, isScalar, visit } from 'yaml';
import { messageOf, UsageError } from '../model/errors.ts';
import { buildConfig, type Fault, type Origin, type Path, refuse } from './build.ts';
import type { Config } from './config.ts';
import { type Environment, substitute, unsetVariables } from './environment.ts';
import { type ConfigFile, configSchema } from './schema.ts';
import { schemaFaults } from './schema-faults.ts';
import { isSecretAt } from './secrets.ts';
import { readTextFile } from './text-file.ts';
import { parseYaml, pathOf } from './yaml-document.ts';

export const DEFAULT_FILE = 'qrelay.yaml';
export const FILE_INSTALLATION = 'default';

export type Settings = Record<string, unknown>;

/** A configuration file that the schema has passed. */
export interface WrittenConfig {
  /** Without the defaults. */
  written: Settings;
  file: ConfigFile;
  origin: Origin;
}

export function readConfig(file: string, environment: Environment): Config {
  return toConfig(readWrittenConfig(file, environment));
}

export function parseConfig(text: string, file: string, environment: Environment): Config {
  return toConfig(parseWrittenConfig(text, file, environment));
}

const toConfig = ({ file, origin }: WrittenConfig) => buildConfig(file, origin);

export function readWrittenConfig(file: string, environment: Environment): WrittenConfig {
  const remedies = {
    unreadable: 'Name the configuration file with -c FILE.',
    tooLarge: 'Use table patterns to shorten it.',
  };
  return parseWrittenConfig(readTextFile(file, remedies), file, environment);
}

export function parseWrittenConfig(text: string, file: string, environment: Environment): WrittenConfig {
  const { document, at } = parseYaml(text, file);
  const unset = substituteSettings(document, environment);
  if (unset.length > 0) {
    const lines = unset.map(
      ({ offset, name }) => `${at(offset)}: the environment variable ${name} is not set. Export it first.`,
    );
    throw new UsageError(lines.join('\n'));
  }
  const locate = (path: Path) => `${at(offsetOf(document, path))}${path.length > 0 ? `: ${path.join('.')}` : ''}`;
  const commandSuffix = file === DEFAULT_FILE ? '' : ` -c ${file}`;
  const origin = { installation: FILE_INSTALLATION, commandSuffix, environment, locate, folder: dirname(file) };
  const written = toValue(document, file);
  return { written, file: validate(written, origin), origin };
}

export function validate(value: unknown, origin: Parameters<typeof refuse>[1]): ConfigFile {
  const result = configSchema.safeParse(value, { reportInput: true });
  if (result.success) return result.data;
  throw refuse(
    result.error.issues.flatMap((issue): Fault[] => schemaFaults(issue)),
    origin,
  );
}

function toValue(document: Document, file: string): Settings {
  try {
    return document.toJS() ?? {};
  } catch (error) {
    throw new UsageError(`${file}: ${messageOf(error)}.`, 'Put quotes around a value that starts with "*".');
  }
}

/** Fills in variables everywhere but in URLs and other secrets, which are read only by the processes that use them. */
function substituteSettings(document: Document, environment: Environment): { offset: number; name: string }[] {
  const unset: { offset: number; name: string }[] = [];
  visit(document, {
    Scalar(role, node, ancestors) {
      if (typeof node.value !== 'string' || !node.value.includes('${')) return;
      if (role !== 'key' && isSecretAt(pathOf(node, ancestors))) return;
      for (const name of unsetVariables(node.value, environment)) unset.push({ offset: node.range?.[0] ?? 0, name });
      node.value = substitute(node.value, environment);
    },
  });
  return unset;
}

/** Where the setting starts, or its nearest ancestor if the setting is missing. */
function offsetOf(document: Document, path: Path): number {
  if (path.length === 0) return 0;
  const parent = document.getIn(path.slice(0, -1), true);
  const node = isMap(parent)
    ? parent.items.find(({ key }) => isScalar(key) && String(key.value) === path.at(-1))?.key
    : document.getIn(path, true);
  return (isNode(node) ? node.range?.[0] : undefined) ?? offsetOf(document, path.slice(0, -1));
}
