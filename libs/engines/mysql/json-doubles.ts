import { type Node, parseTree } from 'jsonc-parser';
import { literal } from './dialect.ts';

/** Only a number with an exponent or over 15 digits can come out of MySQL's JSON parser as the double beside it. */
const MAY_BE_MISREAD = /\d[eE]|[\d.]{16}/;

const isInteger = (text: string) => /^-?\d+$/.test(text) && BigInt(text) >= -(2n ** 63n) && BigInt(text) < 2n ** 64n;

/** Arguments for JSON_REPLACE that give such numbers again as SQL literals, which the server reads exactly. */
export function exactDoubles(json: string): string[] {
  const replacements: string[] = [];
  const walk = ({ type, children = [], offset, length, value }: Node, path: string) => {
    if (type === 'array') {
      for (const [i, item] of children.entries()) walk(item, `${path}[${i}]`);
    } else if (type === 'object') {
      // Of a repeated key, the server keeps the last.
      const members = new Map(children.map(({ children: [key, member] = [] }) => [key?.value, member]));
      for (const [key, member] of members) if (member) walk(member, `${path}.${JSON.stringify(key)}`);
    } else if (type === 'number' && Number.isFinite(value) && value !== 0) {
      const text = json.slice(offset, offset + length);
      if (MAY_BE_MISREAD.test(text) && !isInteger(text)) replacements.push(literal(path), value.toExponential());
    }
  };
  try {
    const root = MAY_BE_MISREAD.test(json) ? parseTree(json) : undefined;
    if (root) walk(root, '$');
  } catch (error) {
    // Nested too deep for the stack, and so for the server, which will refuse it.
    if (!(error instanceof RangeError)) throw error;
  }
  return replacements;
}
