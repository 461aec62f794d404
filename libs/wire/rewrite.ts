import type { AlterRecord, ChangeRecord, Records } from './record-reader.ts';
import { RecordWriter } from './record-writer.ts';
import type { Transaction } from './records.ts';

/** Writes each subscription's changes into a body of its own. */
export function rewriteBySubscription(
  changes: ChangeRecord[],
  bytes: Buffer,
): { subscription: string; body: Buffer }[] {
  const bodies = new Map<string, { writer: RecordWriter; open?: Transaction }>();
  for (const { operation, shape, transaction, start, end } of changes) {
    const body = bodies.get(shape.subscription) ?? { writer: new RecordWriter() };
    bodies.set(shape.subscription, body);
    if (body.open !== transaction) body.writer.begin(transaction);
    body.open = transaction;
    body.writer.change(operation, shape, bytes, start, end);
  }
  return [...bodies].map(([subscription, { writer }]) => ({ subscription, body: writer.out.view() }));
}

/** One schema change as a body. */
export function rewriteAlter({ transaction, change }: AlterRecord): Buffer {
  const writer = new RecordWriter();
  writer.begin(transaction);
  writer.alter(change);
  return writer.out.view();
}

/** One subscription's records as a body, from that schema change on. */
export function rewriteFrom({ alters, changes, bytes }: Records, first: AlterRecord): Buffer {
  const rest = alters.slice(alters.indexOf(first));
  return Buffer.concat(
    rest.flatMap((alter, i) => [
      rewriteAlter(alter),
      ...rewriteBySubscription(changes.slice(alter.index, rest[i + 1]?.index), bytes).map(({ body }) => body),
    ]),
  );
}

/** Bodies can be read one after the other as they are. */
export function joinBySubscription(bodies: { subscription: string; body: Buffer }[]) {
  const parts = new Map(bodies.map(({ subscription }) => [subscription, [] as Buffer[]]));
  for (const { subscription, body } of bodies) parts.get(subscription)!.push(body);
  return [...parts].map(([subscription, own]) => ({ subscription, body: Buffer.concat(own) }));
}
