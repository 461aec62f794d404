import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import type { Role } from '../../../libs/config/admin.ts';
import type { Config } from '../../../libs/config/config.ts';
import type { Environment } from '../../../libs/config/environment.ts';
import { UsageError } from '../../../libs/model/errors.ts';

export interface User {
  name: string;
  role: Role;
}

export interface Account extends User {
  token?: string;
  password?: string;
}

const TOKEN_VARIABLES = [
  ['QRELAY_ADMIN_TOKEN', { name: 'admin', role: 'operator' }],
  ['QRELAY_VIEWER_TOKEN', { name: 'viewer', role: 'viewer' }],
] as const;

const MAKE_ONE = 'Make one with: openssl rand -hex 24';

/** Who may use the API and the console. There is always someone, and never anyone without a secret. */
export class Accounts {
  readonly all: Account[];
  /** Set when nobody is configured. It lasts as long as the process. */
  readonly generatedToken?: string;

  constructor(config: Config, environment: Environment) {
    this.all = [...fromFile(config), ...fromEnvironment(environment)];
    for (const account of this.all) check(account, this.all);
    if (this.all.length > 0) return;
    this.generatedToken = randomBytes(24).toString('base64url');
    this.all.push({ name: 'admin', role: 'operator', token: this.generatedToken });
  }

  named(name: string | undefined): Account | undefined {
    return this.all.find((account) => account.name === name);
  }

  withToken(token: string): Account | undefined {
    return this.all.find((account) => isSecret(token, account.token));
  }

  withPassword(name: string, password: string): Account | undefined {
    return this.all.find((account) => isSecret(password, account.password) && account.name === name);
  }
}

function fromFile(config: Config): Account[] {
  return Object.entries(config.admin.users).map(([name, user]) => {
    const secret = (key: 'token' | 'password') => user[key] && config.secret(['admin', 'users', name, key], user[key]);
    return { name, role: user.role, token: secret('token'), password: secret('password') };
  });
}

function fromEnvironment(environment: Environment): Account[] {
  return TOKEN_VARIABLES.flatMap(([variable, user]) => {
    const token = environment[variable]?.trim();
    return token ? [{ ...user, token }] : [];
  });
}

function check(account: Account, all: Account[]): void {
  const { name, token, password } = account;
  if (token !== undefined && !/^[\x21-\x7e]{16,512}$/.test(token))
    throw new UsageError(`The token of "${name}" must be 16 to 512 ASCII characters, with no blanks.`, MAKE_ONE);
  if (password !== undefined && (password.length < 12 || password.length > 512))
    throw new UsageError(`The password of "${name}" must have 12 to 512 characters.`, MAKE_ONE);
  const others = all.filter((other) => other !== account);
  if (others.some((other) => other.name === name))
    throw new UsageError(`"${name}" is both under admin.users and in the environment.`, 'Rename the one in the file.');
  const twin = token && others.find((other) => other.token === token);
  if (twin) throw new UsageError(`"${name}" and "${twin.name}" have the same token.`, MAKE_ONE);
}

/** Takes the same time wherever the two differ. */
function isSecret(given: string, secret: string | undefined): boolean {
  const digest = (text: string) => createHash('sha256').update(text).digest();
  return timingSafeEqual(digest(given), digest(secret ?? '')) && secret !== undefined;
}
