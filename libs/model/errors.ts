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

export function messageOf(error: unknown): string {
  // A refused connection to a name with several addresses has no message of its own.
  if (error instanceof AggregateError) return error.errors.map(messageOf).join('; ');
  const message = error instanceof Error ? error.message : String(error);
  // OpenSSL wraps its reason in codes and the place in its own source.
  return message.replace(/\w*:error:\w+:SSL routines:\w*:([^:]+):.*\n?/g, '$1');
}

/** Keeps the problems whose condition holds. */
export function problemsWhere(checks: [failed: boolean, problem: string, remedy: string][]): Problem[] {
  return checks.filter(([failed]) => failed).map(([, problem, remedy]) => ({ problem, remedy }));
}
