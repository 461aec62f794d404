import type { Config } from '../config/config.ts';
import { findByName } from '../model/names.ts';
import type { Script } from './script.ts';
import { isLiteral, textOf } from './values.ts';

interface Login {
  id?: string;
  password?: string;
}

/** The ID and PASSWORD that a script gives for each alias. The last counts. */
export function loginsOf({ statements }: Script): Map<string, Login> {
  const logins = new Map<string, Login>();
  for (const { given } of statements) {
    const alias = textOf(given.database ?? given.location);
    const id = given.id?.values[0];
    // Db2 takes an ID in any letter case, and other engines have theirs in lower case.
    const isFolded = id?.keyword === id?.text && id?.parts.every((part) => !isLiteral(part));
    if (alias && (id || given.password))
      logins.set(alias, { id: isFolded ? id?.text.toLowerCase() : id?.text, password: textOf(given.password) });
  }
  return logins;
}

function withLogin(url: string, { id, password }: Login): string {
  const [, scheme, user = '', oldPassword, rest] = /^(\w+:\/\/)(?:([^:/?]*)(?::([^/?]*))?@)?(.*)$/s.exec(url)!;
  // The file's password is for the file's user.
  const isOther = id !== undefined && encodeURIComponent(id) !== user;
  const secret = password === undefined ? (isOther ? undefined : oldPassword) : encodeURIComponent(password);
  const replaced = [...(id === undefined ? [] : ['user']), ...(password === undefined ? [] : ['password'])];
  const [place, query] = rest!.split(/\?(.*)/s);
  const parameters = query?.split('&').filter((one) => !replaced.includes(one.split('=')[0]!)) ?? [];
  const login = `${id === undefined ? user : encodeURIComponent(id)}${secret === undefined ? '' : `:${secret}`}`;
  return `${scheme}${login}@${place}${parameters.length > 0 ? `?${parameters.join('&')}` : ''}`;
}

/** The configuration for this run alone. */
export function withLogins(config: Config, logins: Map<string, Login>): Config {
  const databases = new Map(config.databases);
  for (const [alias, login] of logins) {
    const database = findByName([...config.databases.values()], alias);
    if (database) databases.set(database.name, { ...database, url: () => withLogin(database.url(), login) });
  }
  return { ...config, databases };
}

/** A database's messages name its user. As part of a table's name, an ID is left alone. */
export function withoutLogins(text: string, logins: Map<string, Login>): string {
  const secrets = [...logins.values()].flatMap(({ id, password }) => [id, password]).filter((one) => one);
  return secrets.reduce<string>((rest, secret) => {
    const literal = secret!.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');
    return rest.replace(new RegExp(`(?<![\\w/-]|\\w\\.)${literal}(?![\\w-]|\\.\\w|://)`, 'gi'), '***');
  }, text);
}
