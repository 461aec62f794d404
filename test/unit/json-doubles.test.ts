import { expect, test } from 'vitest';
import { exactDoubles } from '../../libs/engines/mysql/json-doubles.ts';

test.for([
  ['-2.2932499794573049e-41', ["'$'", '-2.2932499794573049e-41']],
  ['{"a": [1, 0.30000000000000004]}', [`'$.\\"a\\"[1]'`, '3.0000000000000004e-1']],
  ['[18446744073709551615, 18446744073709551616]', ["'$[1]'", '1.8446744073709552e+19']],
  ['[19.99, "1e-41", -9223372036854775808, 1e999]', []],
  ['{"a": 1e-41, "a": "the last"}', []],
  ['['.repeat(100_000).concat('1e-41'), []],
] as const)('the numbers that MySQL could misread in JSON are given again, and no others: %#', ([json, expected]) => {
  expect(exactDoubles(json)).toEqual(expected);
});
