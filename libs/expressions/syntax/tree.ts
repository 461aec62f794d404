export interface Name {
  is: 'name';
  at: number;
  parts: { text: string; isQuoted: boolean }[];
  written: string;
  /** One word in double quotes, which CDC takes for a string. */
  mayBeText: boolean;
}

/** Functions are named in lower case, and operators by their signs or in upper case. */
export interface Call {
  is: 'call';
  at: number;
  name: string;
  args: Node[];
}

export interface TypeName {
  at: number;
  words: string;
  modifiers: number[];
}

/** SQL's `INTERVAL '1' DAY`, or Db2's `1 DAY`. */
export interface Duration {
  is: 'interval' | 'duration';
  at: number;
  amount: Node;
  unit?: string;
}

export type Node =
  | Name
  | Call
  | Duration
  | { is: 'number' | 'string' | 'field' | 'truth'; at: number; text: string }
  | { is: 'null'; at: number }
  | { is: 'cast'; at: number; operand: Node; type: TypeName };

export const call = (name: string, at: number, args: Node[]): Call => ({ is: 'call', name, at, args });

const PART = /"(?:[^"]|"")*"|\[[^\]]*\]|[^.:]+/g;

export function nameAt(at: number, written: string): Name {
  const parts = (written.match(PART) ?? []).map((part) => {
    if (part[0] === '"') return { text: part.slice(1, -1).replaceAll('""', '"'), isQuoted: true };
    // CDC's brackets only let a name hold blanks.
    return { text: part[0] === '[' ? part.slice(1, -1) : part, isQuoted: false };
  });
  return { is: 'name', at, parts, written, mayBeText: written[0] === '"' && parts.length === 1 };
}
