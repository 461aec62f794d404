import { type Config, databaseOf, sendersOf } from '../config/config.ts';
import { configWith, type Definition, entryOf, fileAlone, placesOf } from '../config/definitions.ts';
import type { WrittenConfig } from '../config/read-file.ts';
import { command } from '../control/advice.ts';
import { Connections } from '../control/connections.ts';
import type { Side } from '../control/layout.ts';
import { PATIENCE_MS, readScripted, type Scripted } from '../control/script-definitions.ts';
import { messageOf, QrelayError } from '../model/errors.ts';

/** Nothing is known yet, since the databases that might say are out of reach. */
export class Unanswered extends QrelayError {}

/**
 * Connections under the whole configuration: the file, and what scripts have defined. The caller closes them. A
 * script's definition is left out if the URL of one of these sides is not at hand.
 */
export async function openConfigured(given: WrittenConfig, sides: readonly Side[]) {
  const asked = new Connections(fileAlone(given));
  const hasOwn = sendersOf(asked.config).length > 0;
  const scripted = await readScripted(asked, hasOwn ? PATIENCE_MS : undefined);
  try {
    const live = scripted.definitions.filter(({ rules }) => rules);
    const silence = [...scripted.unanswered].map(([name, error]) => `${name}: ${messageOf(error)}`);
    if (!hasOwn && live.length === 0) {
      if (silence.length > 0)
        throw new Unanswered(`Cannot read what ASNCLP scripts have defined. ${silence.join(' ')}`);
      if (scripted.stored.size === 0) for (const { url } of asked.config.databases.values()) url();
    }
    const hasUrls = (one: Definition) =>
      !one.settings ||
      sides
        .map((side) => placesOf(one, side))
        .every((names) => names.length === 0 || names.some((name) => databaseOf(asked.config, name).hasUrl));
    // With nothing else to do, it is better to fail on the variable that is not set.
    const served = hasOwn || live.some(hasUrls) ? live.filter(hasUrls) : live;
    const config = configWith(given, served);
    const notices = [
      ...silentDatabases(config, scripted),
      ...(sides.length > 1 ? live.filter((one) => !served.includes(one)) : []).map(
        ({ name }) => `${name} is left out, since the URL of one of its databases is not set.`,
      ),
      ...(sides.length > 1 ? served.filter((one) => one.settings && entryOf(given.file, one)) : []).map(
        ({ name }) =>
          `${name} belongs to an ASNCLP script, so its settings in the file do not count until: ${command(config, 'adopt')}`,
      ),
    ];
    // One that failed is tried anew when it is needed.
    if (silence.length > 0) void asked.close();
    return { connections: asked.under(config), notices };
  } catch (error) {
    void asked.close();
    throw error;
  }
}

/** A command that uses a database reports its silence itself. */
function silentDatabases(config: Config, { unanswered }: Scripted): string[] {
  const used = [...sendersOf(config).map(({ source }) => source), ...config.queueMaps.map(({ target }) => target)];
  return [...unanswered.keys()]
    .filter((name) => !used.includes(name))
    .map((name) => `${name} did not answer, so whatever ASNCLP scripts have defined there is left out.`);
}
