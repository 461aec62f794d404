/** A failure that a person can act on: what went wrong, then what to do. It never holds row values or passwords. */
export class QrelayError extends Error {
  constructor(
    readonly problem: string,
    readonly remedy = '',
  ) {
    super(remedy ? `${problem} ${remedy}` : problem);
  }
}

/** A wrong command line or configuration. */
export class UsageError extends QrelayError {}

export interface Problem {
  problem: string;
  remedy: string;
}

export function listProblems(problems: Problem[]): string {
  return problems.map(({ problem, remedy }) => `  - ${problem}${remedy && `\n    ${remedy}`}`).join('\n');
}

/** Whether the runtime refused to make a string that long, which no retry will change. */
export const isTooLong = (error: unknown) =>
  error instanceof Error && /^(Invalid string length|Cannot create a string longer than)/.test(error.message);

export function messageOf(error: unknown): string {
  // A refused connection to a name with several addresses has no message of its own.
  if (error instanceof AggregateError) return error.errors.map(messageOf).join('; ');
  if (isTooLong(error))
    return 'A row is over 512 MB as text, too long to convert or to keep as an exception. Shorten it, then refresh its queue map';
  const message = error instanceof Error ? error.message : String(error);
  // OpenSSL wraps its reason in codes and the place in its own source.
  return message.replace(/\w*:error:\w+:SSL routines:\w*:([^:]+):.*\n?/g, '$1');
}

/** Keeps the problems whose condition holds. */
export function problemsWhere(checks: [failed: boolean, problem: string, remedy: string][]): Problem[] {
  return checks.filter(([failed]) => failed).map(([, problem, remedy]) => ({ problem, remedy }));
}
