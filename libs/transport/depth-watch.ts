import type { Scope } from '../runtime/scope.ts';
import type { Transport } from './transport.ts';

/** Reports the messages that wait at the broker, or undefined while it cannot say. That never fails or delays the scope. */
export function watchDepth(
  scope: Scope,
  { transport, queue, everyMs }: { transport: Transport; queue: string; everyMs: number },
  report: (depth: number | undefined) => void,
): void {
  let abandon = () => {};
  scope.own({ close: () => abandon() });
  scope.every(everyMs, async () => {
    report(
      await new Promise((resolve) => {
        abandon = () => resolve(undefined);
        transport.depth(queue).then(resolve, abandon);
      }),
    );
  });
}
