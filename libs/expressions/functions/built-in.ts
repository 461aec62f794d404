import { type Builder, checkCount, converted } from '../term.ts';
import { typeNamed } from '../values/types.ts';
import { CDC_FUNCTIONS } from './cdc.ts';
import { CHOICES } from './choices.ts';
import { LOGIC } from './logic.ts';
import { NUMBER_FUNCTIONS } from './numbers.ts';
import { STRING_FUNCTIONS } from './strings.ts';
import { TIME_FUNCTIONS } from './times.ts';

/** Db2 writes a cast as a function with the type's name. */
function castFunction(words: string): Builder {
  return ([value, ...sizes], name) => {
    checkCount(value ? [value, ...sizes] : [], name, 1, 3);
    const modifiers = sizes.map((size) => Number(size.constant ?? Number.NaN));
    const named = words === 'char' && sizes.length === 0 ? 'text' : words;
    return converted(value!, typeNamed({ at: sizes[0]?.at ?? 0, words: named, modifiers }));
  };
}

const CASTS = 'smallint integer int bigint decimal dec real double char varchar date time timestamp'.split(' ');

/** The operators and the functions whose results depend on the values of their arguments alone. */
export const BUILDERS = new Map([
  ...[LOGIC, CHOICES, NUMBER_FUNCTIONS, STRING_FUNCTIONS, TIME_FUNCTIONS, CDC_FUNCTIONS].flatMap((table) =>
    Object.entries(table),
  ),
  ...CASTS.map((name) => [name, castFunction(name)] as const),
]);
