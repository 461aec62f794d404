import { expect, test } from 'vitest';
import { isRefusal } from '../../libs/engines/engine.ts';
import { INSERT, UPDATE } from '../../libs/model/change.ts';
import { Mapper } from '../../libs/reshape/mapper.ts';
import { planMapping } from '../../libs/reshape/mapping.ts';
import { openToolbox } from '../../libs/reshape/toolbox.ts';
import { ByteWriter } from '../../libs/wire/byte-writer.ts';
import { NULL, UNSENT, valueAt, writeValue } from '../../libs/wire/row-images.ts';
import { image } from '../support/images.ts';

const toolbox = await openToolbox({ exits: {} });

/** Maps an insert of one row, or an update between two. The first column is the key. */
function mapperOf(rule, types: Record<string, string>, exit = {}) {
  const inputs = Object.entries(types).map(([name, type]) => ({
    ...toolbox.language.parseType(type),
    name,
    identity: true,
  }));
  const around = { tools: { ...toolbox, exit: () => exit }, lookedUp: new Map() };
  const mapping = planMapping(rule, inputs, [inputs[0].name], around);
  return (...rows) => {
    const out = new ByteWriter(4096);
    for (const [i, row] of rows.entries()) out.copy(image(i === rows.length - 1 ? 'N' : 'O', row));
    const record = {
      operation: rows.length > 1 ? UPDATE : INSERT,
      transaction: { position: 1n, commitTime: 0, id: 1n },
      shape: { subscription: 't' },
      ordinal: 0,
      start: 0,
      end: out.length,
    };
    const append = (value) => {
      const cell = out.length + 1;
      writeValue(out, value);
      return value === null ? NULL : cell;
    };
    let written;
    new Mapper(mapping, true).map(record as never, { bytes: out.bytes, append }, (_, { after }) => {
      const values = [...after].map((cell) => (cell === UNSENT ? undefined : valueAt(out.bytes, cell)));
      written = Object.fromEntries(mapping.columns.map(({ name }, i) => [name, values[i]]));
    });
    return written;
  };
}

test.for([
  ['integer', '01', '1', 'found'],
  ['numeric(5,2)', '+1.5', '1.50', 'found'],
  ['numeric(5,2)', '1.501', '1.50', '1.50'],
  ['real', '1.10', '1.1', 'found'],
  ['boolean', 'True', 't', 'found'],
  ['boolean', 'no', 'f', 'found'],
  ['char(3)', 'a', 'a  ', 'found'],
  ['timestamp(3)', '2024-01-31 10:00:00.500', '2024-01-31 10:00:00.5', 'found'],
  ['date', '0000-00-00', '0000-00-00', 'found'],
  ['text', '01', '1', '1'],
])('in a column of %s, a translation of %s makes %s into %s', ([type, listed, value, expected]) => {
  const map = mapperOf({ translate: { v: { [listed]: 'found' } } }, { id: 'integer', v: type });
  expect(map(['1', value]).v).toBe(expected);
});

test('a translation that could never apply is a mistake', () => {
  expect(() => mapperOf({ translate: { v: { one: '1' } } }, { v: 'integer' })).toThrow(/translate.v: "one" is not/);
});

test('a CCD row has NULL for an old value that the log left out', () => {
  const map = mapperOf({ type: 'ccd', ccd: { condensed: false, beforePrefix: 'x' } }, { id: 'int', essay: 'text' });
  expect(map(['1', undefined], ['1', 'new'])).toMatchObject({ xid: '1', xessay: null, essay: 'new' });
});

test('a row that an exit lets in without one of its values is refused, and not inserted with a NULL', () => {
  const exit = { row: (row) => (row.state === 'in' ? row : null) };
  const map = mapperOf({ exits: ['only'] }, { id: 'int', state: 'text', essay: 'text' }, exit);
  expect(map(['1', 'out', 'long'], ['1', 'in', undefined])).toEqual({ id: '1', state: 'in', essay: 'long' });
  expect(() => map(['1', 'out', undefined], ['1', 'in', undefined])).toThrow(/without its value of essay/);
});

test("NaN lies outside a source's range, as any other bad key does", () => {
  const map = mapperOf({ origin: { column: 'id', from: '1', to: '10' } }, { id: 'numeric(9)' });
  expect(map(['10'])).toEqual({ id: '10' });
  for (const id of ['0', '11', 'NaN']) expect(() => map([id])).toThrow(expect.toSatisfy(isRefusal));
});
