import { connect } from 'amqplib';
import type { TestDatabase } from '../support/database.ts';
import { until } from '../support/qrelay.ts';
import { ACCOUNTS, OPENING_BALANCE } from './workload.ts';

/** Takes all that the queue holds, in its order. */
async function drain(url: string, queue: string) {
  const connection = await connect(url);
  const channel = await connection.createChannel();
  const { messageCount } = await channel.checkQueue(queue);
  const messages = [];
  await channel.prefetch(1000);
  await channel.consume(queue, (message) => {
    messages.push({ id: message.properties.messageId, text: message.content.toString() });
    channel.ack(message);
  });
  await until(() => messages.length >= messageCount, undefined, 300_000).finally(() => connection.close());
  return messages;
}

/** Events may repeat, with the same id and body. Without the repeats, they must be the source's history, in order. */
export async function checkEvents(url: string, queue: string, source: TestDatabase) {
  const messages = await drain(url, queue);
  const violations = new Set<string>();
  const seen = new Map<string, string>();
  const balances = new Map(Array.from({ length: ACCOUNTS }, (_, i) => [i + 1, OPENING_BALANCE]));
  let n = 1;
  for (const { id, text } of messages) {
    if (seen.has(id) && seen.get(id) !== text) violations.add('An event was repeated with another body.');
    if (seen.has(id)) continue;
    seen.set(id, text);
    for (const { table, after } of JSON.parse(text).changes) {
      if (table === 'accounts') balances.set(after.id, Number(after.balance));
      else if (Number(after.n) !== ++n) violations.add('Events are missing or out of order.');
    }
    if ([...balances.values()].reduce((sum, balance) => sum + balance) !== ACCOUNTS * OPENING_BALANCE)
      violations.add('An event holds part of a transfer.');
  }
  const final = await source.query('SELECT id, balance FROM accounts');
  if (
    n !== Number(await source.value('SELECT max(n) FROM ledger')) ||
    final.some(({ id, balance }) => balances.get(Number(id)) !== Number(balance))
  )
    violations.add("The events do not add up to the source's rows.");
  return { violations: [...violations], events: seen.size, repeats: messages.length - seen.size };
}
