import { createHash } from 'node:crypto';
import { buildConfig, type Path } from './build.ts';
import type { Config } from './config.ts';
import { validate } from './read-file.ts';

const locate = (path: Path) => (path[0] === 'databases' ? `The ${String(path[1])} URL` : '--tables');

/**
 * The configuration behind `qrelay replicate`. Its names come from where the two databases are, not from the
 * credentials, so that the same pair resumes after a password change and another pair gets a reader of its own.
 */
export function directConfig(source: string, target: string, tables: string[] = ['*.*']): Config {
  const place = (url: string) => url.replace(/^\w+:\/\/(.*@)?/, '').replace(/\?.*/, '');
  const name = `replicate_${createHash('sha256')
    .update(`${place(source)} ${place(target)}`)
    .digest('hex')
    .slice(0, 8)}`;
  const subscriptions = tables.map((table) => ({ table }));
  const file = validate(
    { databases: { source, target }, queueMaps: { [name]: { source: 'source', target: 'target', subscriptions } } },
    { locate },
  );
  return buildConfig(file, { installation: name, commandSuffix: ' --source SOURCE_URL --target TARGET_URL', locate });
}

/** The configuration behind `qrelay tail`. */
export function tailConfig(
  source: string,
  settings: { format: string; snapshot?: boolean },
  tables: string[] = ['*.*'],
): Config {
  // Messages carry this name.
  const name = /\/(\w{1,100})(\?|$)/.exec(source.replace('//', ''))?.[1] ?? 'source';
  const tail = {
    source: name,
    stdout: true,
    maxMessageKb: 64 * 1024,
    ...settings,
    tables: tables.map((table) => ({ table })),
  };
  return buildConfig(validate({ databases: { [name]: source }, publications: { tail } }, { locate }), {
    installation: 'tail',
    commandSuffix: '',
    locate,
  });
}
