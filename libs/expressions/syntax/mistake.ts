import { closest } from 'fastest-levenshtein';
import { isRefusal } from '../../engines/engine.ts';
import { UsageError } from '../../model/errors.ts';

/** Something wrong at an offset in the text. Without one, it is at whatever is being compiled. */
export class Mistake extends UsageError {
  constructor(
    problem: string,
    remedy: string,
    readonly at?: number,
  ) {
    super(problem, remedy);
  }
}

/** Gives a place to the errors of `work` that have none. A refusal can only come from a constant. */
export function placed<Result>(at: number | undefined, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    if (error instanceof Mistake && error.at === undefined) throw new Mistake(error.problem, error.remedy, at);
    if (isRefusal(error)) throw new Mistake(error.message, 'This would fail for every row, so correct it.', at);
    throw error;
  }
}

const SHOWN_AROUND = 60;

/** Shows the place of a mistake in `text`. */
export function pointingInto<Result>(text: string, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof Mistake)) throw error;
    const at = error.at ?? 0;
    const lines = text.slice(0, at).split(/\r\n?|\n/);
    const before = [...lines.at(-1)!];
    const after = [...text.slice(at).split(/[\r\n]/, 1)[0]!];
    const place = `${lines.length > 1 ? `line ${lines.length}, ` : ''}character ${before.length + 1}`;
    const lead = before.length > SHOWN_AROUND ? ['...', ...before.slice(-SHOWN_AROUND)].join('') : before.join('');
    const rest = after.slice(0, SHOWN_AROUND).join('') + (after.length > SHOWN_AROUND ? '...' : '');
    const picture = `  ${(lead + rest).replaceAll('\t', ' ')}\n  ${' '.repeat([...lead].length)}^`;
    throw new UsageError(`${error.problem.replace(/\.$/, '')}, at ${place}:\n${picture}\n`, error.remedy);
  }
}

export function didYouMean(name: string, known: string[]): string {
  if (known.length === 0) return 'There are none here.';
  const lower = known.map((one) => one.toLowerCase());
  return `Did you mean ${known[lower.indexOf(closest(name.toLowerCase(), lower))]}?`;
}
