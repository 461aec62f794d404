import type { ChangeRecord } from './record-reader.ts';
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
