import { dirname, isAbsolute, join } from 'node:path';
import { readTextFile } from '../config/text-file.ts';
import { UsageError } from '../model/errors.ts';
import { readStatements, type Statement } from './statements.ts';
import { type Place, ScriptError } from './syntax.ts';

const MAX_FILES = 100;

/** Each is said once, however many statements it is about. */
export class Notes {
  private readonly places = new Map<string, Set<Place>>();

  readonly add = (at: Place, text: string): void => {
    this.places.set(text, (this.places.get(text) ?? new Set<Place>()).add(at));
  };

  list(): string[] {
    return [...this.places].map(
      ([text, [first, ...more]]) => `${first}: ${text}${more.length > 0 ? ` (and in ${more.length} more)` : ''}`,
    );
  }
}

export interface Script {
  statements: Statement[];
  notes: Notes;
}

/** With the statements of the files that it loads in their place. */
export function readScript(file: string): Script {
  const notes = new Notes();
  let files = 0;
  const read = (path: string): Statement[] => {
    const remedies = { unreadable: "Check the script's name.", tooLarge: 'Split it into several scripts.' };
    return readStatements(readTextFile(path, remedies), path, notes.add).flatMap((statement) => {
      if (statement.kind !== 'include') return statement;
      const { at, text } = statement.values[0]!;
      if (++files > MAX_FILES)
        throw new ScriptError(at, `more than ${MAX_FILES} scripts are loaded.`, 'Does one load itself?');
      return read(isAbsolute(text) ? text : join(dirname(path), text));
    });
  };
  const statements = read(file);
  if (statements.length === 0)
    throw new UsageError(`${file} holds no statement.`, 'On one line, all that follows a # is a comment.');
  return { statements, notes };
}
