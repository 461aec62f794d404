const REFERENCE = /\$\{(\w+)\}/g;

export type Environment = Record<string, string | undefined>;

/** An empty variable counts as unset: it is what a missing secret usually turns into. */
export function unsetVariables(text: string, environment: Environment): string[] {
  return [...text.matchAll(REFERENCE)].map((match) => match[1]!).filter((name) => !environment[name]);
}

export function substitute(text: string, environment: Environment): string {
  return text.replace(REFERENCE, (_reference, name: string) => environment[name] ?? '');
}
