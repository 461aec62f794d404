import { expect, test } from 'vitest';
import { ImageWriter } from '../../libs/engines/common/image-writer.ts';
import { INSERT, UPDATE } from '../../libs/model/change.ts';
import { keepsOrder, mentions } from '../../libs/reshape/renames.ts';
import { planSelection } from '../../libs/reshape/selection.ts';
import { Selector } from '../../libs/reshape/selector.ts';
import { openToolbox } from '../../libs/reshape/toolbox.ts';
import { NEW_IMAGE, OLD_IMAGE } from '../../libs/wire/row-images.ts';
import { image } from '../support/images.ts';

test('a row that enters a filter without one of its values is refused, and not inserted with a NULL', async () => {
  const columns = ['state', 'essay'].map((name) => ({ name, type: 'text', kind: 'text', identity: true }));
  const selection = planSelection({ where: "state = 'in'" }, columns, await openToolbox({ exits: {} }));
  const sent = [];
  const selector = new Selector(selection, (_, operation) => sent.push(operation));
  const update = (before, after) => {
    const images = new ImageWriter();
    images.image(OLD_IMAGE, before);
    images.image(NEW_IMAGE, after);
    selector.take({ position: 1n, commitTime: 0, id: 1n }, UPDATE, images.bytes, 0, images.length);
  };
  update(['in', undefined], ['in', undefined]);
  update(['out', 'long'], ['in', undefined]);
  expect(() => update(['out', undefined], ['in', undefined])).toThrow(/without its value of essay/);
  expect(sent).toEqual([UPDATE, INSERT]);
});

test('skipUnchanged takes a masked value that the log left out for one that has not changed', async () => {
  const columns = ['essay', 'state'].map((name) => ({ name, type: 'text', kind: 'text', identity: true }));
  const rule = { skipUnchanged: true, mask: { essay: 'redact' } };
  const selection = planSelection(rule, columns, await openToolbox({ exits: {} }));
  const isSent = (before, after) => {
    let sent = false;
    const bytes = Buffer.concat([image('O', before), image('N', after)]);
    new Selector(selection, () => {
      sent = true;
    }).take({ position: 1n, commitTime: 0, id: 1n }, UPDATE, bytes, 0, bytes.length);
    return sent;
  };
  expect(isSent([undefined, 'a'], [undefined, 'b'])).toBe(true);
  expect(isSent([undefined, 'a'], [undefined, 'a'])).toBe(false);
  expect(isSent([undefined, 'a'], ['new', 'a'])).toBe(true);
  expect(isSent(['old', 'a'], ['new', 'a'])).toBe(false);
});

test('a rule mentions the columns of its lists, expressions and parameters, and not the words of its text', () => {
  const rule = {
    where: ":AMOUNT > 1 AND [Ship To] <> 'city'",
    mask: { pin: 'hash' },
    derive: { gross: { expression: 'net_price * 2' } },
    sql: { update: 'UPDATE log SET seen = :OLD.state::text' },
  };
  const names = ['amount', 'Ship To', 'PIN', 'net_price', 'state', 'city', 'hash', 'net', 'seen', 'text'];
  expect(names.filter((name) => mentions(rule, name))).toEqual(names.slice(0, 5));
});

test.for([
  ['id a pin b c', true],
  ['id pin b', true],
  ['id a pin renamed', true],
  ['id pin a b', false],
  ['id a b pin', false],
  ['id a old_pin b pin', false],
  ['id old_pin pin', false],
])('a publication that hides pin of (id a pin b) goes on with (%s): %s', ([names, expected]) => {
  const rule = { excludeColumns: ['pin'], columnOrders: [['id', 'a', 'pin', 'b']] };
  expect(keepsOrder(rule, names.split(' '))).toBe(expected);
});
