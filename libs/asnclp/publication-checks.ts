import { type Definition, PUBLICATION_WIDE } from '../config/definitions.ts';
import { membersOf } from './members.ts';
import type { Session } from './session.ts';
import { ScriptError } from './syntax.ts';

/** What can be judged only once the script has ended, since its statements take one table at a time. */
export function checkPublication(session: Session, definition: Definition): void {
  const { name, rules = [] } = definition;
  for (const key of PUBLICATION_WIDE) {
    const standard = definition.settings ? rules[0] : session.settingsOf(definition);
    const odd = rules.find((rule) => rule[key] !== standard![key]);
    const at =
      odd &&
      (session.placeOf(odd, key) ??
        session.placeOf(
          rules.find((rule) => session.placeOf(rule)),
          key,
        ));
    const words = key === 'beforeValues' ? 'BEFORE VALUES' : 'CHANGED COLS ONLY';
    if (at)
      throw new ScriptError(
        at,
        `the PUBs of ${name} differ in ${words}.`,
        'Make them agree, or give each kind a PUBQMAP of its own.',
      );
  }
  const changes = session.stateChanges.filter((change) => change.definition === definition);
  const last = new Map(changes.map((change) => [change.name, change]));
  const stop = [...last.values()].find(({ verb }) => verb === 'STOP');
  if (stop && membersOf(session, definition).some((member) => last.get(member.name)?.verb !== 'STOP'))
    throw new ScriptError(
      stop.at,
      `the PUBs of ${name} can only be stopped together.`,
      'Stop them all, or DROP this one.',
    );
}
