import { createRequire } from 'node:module';
import { messageOf, QrelayError } from '../model/errors.ts';

/**
 * Loads a native client that users install themselves. These are not declared as optional peers, since
 * `npm install NAME` in a clone would then do nothing.
 */
export function loadOptionalPackage<Exports>(name: string, neededBy: string): Exports {
  try {
    return createRequire(import.meta.url)(name);
  } catch (error) {
    throw new QrelayError(
      `${neededBy} needs the optional package ${name}, which did not load (${messageOf(error).split('\n')[0]}).`,
      `Install it beside qrelay: npm install ${name}. If npm blocks its install script: npm approve-scripts ${name} && npm rebuild ${name}`,
    );
  }
}
