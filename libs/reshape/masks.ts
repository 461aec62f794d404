import { createHmac } from 'node:crypto';
import type { Scope } from '../expressions/expression.ts';
import { canonicalValue } from '../model/conversion.ts';
import { QrelayError, UsageError } from '../model/errors.ts';
import type { Mask, Reshaping } from '../model/reshaping.ts';
import { computed, converted, type Output, TEXT, textOf, unpadded } from './output.ts';
import type { Toolbox } from './toolbox.ts';

const hash = (key: string, text: string) => createHmac('sha256', key).update(text).digest('hex');

export function maskKeyIdOf({ mask = {} }: Reshaping, tools: Toolbox): string | undefined {
  return Object.values(mask).includes('hash') ? hash(tools.maskKey(), '\0').slice(0, 8) : undefined;
}

export function masked(output: Output, mask: Mask, scope: Scope, tools: Toolbox): Output {
  const { type } = output;
  if (mask === 'null') return { ...output, compute: () => null };
  if (mask === 'redact') return converted(output, textOf(3), () => '***');
  if (mask === 'hash') {
    let key: string | undefined;
    // One spelling for each value, so that hashes from two tables can be joined.
    return converted(output, textOf(64), (value) => {
      key ??= tools.maskKey();
      return hash(key, canonicalValue(value, type, type));
    });
  }
  if ('expression' in mask) {
    const expression = tools.language.compile(mask.expression, scope);
    if (expression.isVolatile) throw new UsageError('A mask may depend on nothing but the row.', 'Use `derive`.');
    return { ...computed(output.name, expression), from: output.from };
  }
  const isFirst = 'keepFirst' in mask;
  const kept = isFirst ? mask.keepFirst : mask.keepLast;
  return converted(output, type.kind === 'text' && type.size ? textOf(type.size) : TEXT, (value) => {
    const letters = [...unpadded(value, type)];
    // A value that short would be shown whole.
    if (letters.length <= kept) return '*'.repeat(letters.length);
    return (isFirst ? letters.fill('*', kept) : letters.fill('*', 0, letters.length - kept)).join('');
  });
}

/** Hashes made with two keys would not match, and rows would no longer be found by them. */
export function requireMaskKey(rule: Reshaping, tools: Toolbox): void {
  if (rule.maskKeyId === undefined || rule.maskKeyId === maskKeyIdOf(rule, tools)) return;
  throw new QrelayError(
    '`maskKey` is not the one that the hashes so far were made with.',
    'Put it back, or refresh the table.',
  );
}
