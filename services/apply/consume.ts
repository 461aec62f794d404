import type { Scope } from '../../libs/runtime/scope.ts';
import { supervise } from '../../libs/runtime/supervise.ts';
import type { Wakeup } from '../../libs/runtime/wakeup.ts';
import type { MapContext } from './context.ts';
import type { Inbox, Origin } from './inbox.ts';

/** Feeds the inbox. Losing the broker does not disturb the jobs in flight: what it delivers again is dropped as a repeat. */
export function consume(
  outer: Scope,
  { transport, map, log, setReady }: MapContext,
  inbox: Inbox,
  wakeup: Wakeup,
): Promise<void> {
  return supervise(
    outer.signal,
    log,
    async (scope) => {
      const origin: Origin = {};
      let settling = false;
      const settle = () => {
        settling = false;
        if (!scope.signal.aborted) inbox.settle();
      };
      const delivered = (bytes: Buffer, tag: number) => {
        try {
          if (scope.signal.aborted) return;
          // No commit may come to acknowledge a repeat.
          if (!inbox.receive(bytes, tag, origin) && !settling) {
            settling = true;
            setTimeout(settle, 10);
          }
          wakeup.notify();
        } catch (error) {
          outer.fail(error);
        }
      };
      origin.inlet = scope.own(await transport.openInlet(map.queue, { delivered, failed: scope.fail }));
      setReady(true);
      await scope.ended;
    },
    setReady,
  );
}
