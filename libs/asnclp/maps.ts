import { isDeepStrictEqual } from 'node:util';
import type { Definition, Section } from '../config/definitions.ts';
import type { Settings } from '../config/read-file.ts';
import type { Session } from './session.ts';
import type { Clause, Statement } from './statements.ts';
import { ScriptError } from './syntax.ts';
import { compact, entriesOf, letterOf, numberOf, textOf } from './values.ts';

/** A larger transaction is cut into segments, so this limit changes nothing for a target. */
const MAX_MESSAGE_KB = 15 * 1024;
const DELIMITER_NAMES: Record<string, string> = { '\\n': '\n', '\\r\\n': '\r\n', '\\t': '\t', NEWLINE: '\n' };

export const sectionOf = ({ words }: Clause): Section => (/\bPUB/.test(words) ? 'publications' : 'queueMaps');

export const ownedByFile = (at: string, name: string) =>
  new ScriptError(at, `${name} is defined by the configuration file.`, 'Change it there, and run `qrelay setup`.');

function queueMapSettings({ note }: Session, { given }: Statement): Settings {
  const { sendq, recvq, agents, messageSize, heartbeat } = given;
  if (sendq && recvq && textOf(sendq) !== textOf(recvq))
    note(recvq.at, 'A queue map has one queue, named by its SENDQ.');
  if (heartbeat) note(heartbeat.at, 'HEARTBEAT INTERVAL is passed over: `heartbeatSeconds` holds for all queues.');
  const size = numberOf(messageSize);
  if (size && size > MAX_MESSAGE_KB) note(messageSize!.at, `MAX MESSAGE SIZE is lowered to ${MAX_MESSAGE_KB}.`);
  return compact({
    queue: textOf(sendq ?? recvq),
    agents: numberOf(agents),
    maxMessageKb: size && Math.min(size, MAX_MESSAGE_KB),
  });
}

function publicationSettings({ note }: Session, { given }: Statement, earlier: Settings): Settings {
  const { sendq, format, content, messageSize, heartbeat } = given;
  if (numberOf(heartbeat)) note(heartbeat!.at, 'Heartbeats are sent, as often as `heartbeatSeconds` says.');
  const delimiters = ['column', 'string', 'record', 'decimal'].flatMap((key) => {
    const text = textOf(given[key]);
    return text === undefined ? [] : [[key, DELIMITER_NAMES[text] ?? text]];
  });
  return compact({
    queue: textOf(sendq),
    format: format && (letterOf(format) === 'XML' ? 'xml' : 'csv'),
    message: content && (letterOf(content) === 'T' ? 'transaction' : 'row'),
    maxMessageKb: numberOf(messageSize),
    heartbeats: heartbeat && numberOf(heartbeat) !== 0,
    delimiters: delimiters[0] && { ...(earlier.delimiters as Settings), ...Object.fromEntries(delimiters) },
  });
}

function settingsOf(session: Session, statement: Statement, earlier: Settings): Settings {
  const read = sectionOf(statement) === 'queueMaps' ? queueMapSettings : publicationSettings;
  return { ...earlier, ...read(session, statement, earlier) };
}

function placed(session: Session, definition: Definition, { at, given }: Statement): Definition {
  const { sendq, recvq, messageSize, heartbeat, column, string, record, decimal } = given;
  const keys = { queue: sendq ?? recvq, maxMessageKb: messageSize, heartbeats: heartbeat };
  return session.placed(definition, at, { ...given, ...keys, delimiters: column ?? string ?? record ?? decimal });
}

function endsOf(session: Session, statement: Statement): { source: string; target?: string } {
  const { nodes } = statement.given;
  if (sectionOf(statement) === 'publications') return { source: session.server('source', statement) };
  if (!nodes) return { source: session.server('source', statement), target: session.server('target', statement) };
  const entries = entriesOf(nodes);
  if (entries.length !== 2 || entries.some((entry) => entry.length !== 2 || entry[0]!.keyword !== 'NODE'))
    throw new ScriptError(nodes.at, 'expected (NODE n, NODE m).');
  return { source: session.node(entries[0]![1]!), target: session.node(entries[1]![1]!) };
}

/** A script may be run again: creating what exists just so does nothing. */
export function createMap(session: Session, statement: Statement): void {
  const { at, values } = statement;
  const [section, name] = [sectionOf(statement), values[0]!.text];
  const ends = endsOf(session, statement);
  const settings = settingsOf(session, statement, ends);
  const definition = { section, name, sources: [ends.source], targets: ends.target ? [ends.target] : [], settings };
  const earlier = session.find(name);
  if (!earlier) session.definitions.push(placed(session, definition, statement));
  else if (!earlier.settings) {
    const placesOf = (one: Definition) => [one.section, one.sources, one.targets];
    if (!isDeepStrictEqual(placesOf(earlier), placesOf(definition))) throw ownedByFile(at, earlier.name);
    session.note(at, `${earlier.name} is defined by the configuration file, whose settings stay.`);
  } else if (!isDeepStrictEqual(earlier.settings, settings))
    throw new ScriptError(at, `${earlier.name} exists already, with other settings.`, 'ALTER it, or DROP it first.');
}

function requireScripted(session: Session, statement: Statement): Definition {
  const definition = session.require(sectionOf(statement), statement.values[0]!);
  if (!definition.settings) throw ownedByFile(statement.at, definition.name);
  return definition;
}

export function alterMap(session: Session, statement: Statement): void {
  const definition = requireScripted(session, statement);
  const settings = settingsOf(session, statement, definition.settings!);
  const { sendq, recvq } = statement.given;
  // RECVQ names the queue only for want of a SENDQ.
  if (!sendq && definition.settings!.queue) settings.queue = definition.settings!.queue;
  if (definition.rules && settings.queue !== definition.settings!.queue) {
    const remedy = 'DROP the map in one script, and CREATE it in the next.';
    throw new ScriptError((sendq ?? recvq)!.at, 'a queue that is in use cannot be changed.', remedy);
  }
  placed(session, definition, statement).settings = settings;
}

export function dropMap(session: Session, statement: Statement): void {
  const definition = requireScripted(session, statement);
  if (definition.rules?.length) {
    const what = definition.section === 'queueMaps' ? 'QSUB ALL USING REPLQMAP' : 'PUB ALL USING PUBQMAP';
    throw new ScriptError(
      statement.at,
      `${definition.name} is still in use.`,
      `Put DROP ${what} ${definition.name} before it.`,
    );
  }
  session.remove(definition);
}
