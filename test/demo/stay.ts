import type { TestDatabase } from '../support/database.ts';
import type { Qrelay } from '../support/qrelay.ts';
import { keepWriting } from '../support/writer.ts';
import { HELP_DESK, sale } from './shop.ts';

/** Keeps the shop busy, with something in it for each view of the console, until qrelay ends. */
export async function stay(shop: TestDatabase, copy: TestDatabase, service: Qrelay): Promise<void> {
  await shop.query(HELP_DESK);
  await copy.query('DELETE FROM orders WHERE id = 49000');
  await copy.query("INSERT INTO products VALUES (501, 'Desk lamp', 19.90, 0, '{}')");
  await shop.each(
    "UPDATE orders SET state = 'shipped' WHERE id = 49000",
    "INSERT INTO products VALUES (501, 'Desk lamp, brass', 24.50, 120, '{lighting}')",
  );
  const rush = () => Math.round(3 + Math.sin(Date.now() / 19_000) + Math.sin(Date.now() / 7000));
  const sales = keepWriting(shop, (n) =>
    Array.from({ length: rush() }, (_, i) => sale((n * 5 + i) % 40_000)).join(';'),
  );
  const [link] = await service.logged(/http:[^"]+#token=[\w-]+/);
  console.log(`The console is at ${link}
Two conflicts wait under Exceptions, and the help desk's tables under Subscriptions, Add tables. Ctrl-C ends the demo.`);
  await service.exited;
  await sales.stop();
}
