import { setMaxListeners } from 'node:events';
import { setTimeout } from 'node:timers/promises';

/** Resolves after the delay, or as soon as the signal aborts. */
export function pause(ms: number, signal: AbortSignal): Promise<void> {
  return setTimeout(ms, undefined, { signal }).catch(() => {});
}

/** Tasks and resources that live and die together: the first failure ends them all. */
export class Scope {
  private readonly controller = new AbortController();
  private readonly tasks = new Set<Promise<void>>();
  private readonly closers: (() => unknown)[] = [];
  private failure?: { error: unknown };
  readonly signal = this.controller.signal;
  readonly ended = new Promise<void>((resolve) => this.signal.addEventListener('abort', () => resolve()));

  /** Runs `body`, then closes whatever it opened. Throws the scope's first failure. */
  static async run(parent: AbortSignal, body: (scope: Scope) => Promise<void>): Promise<void> {
    if (parent.aborted) return;
    const scope = new Scope();
    setMaxListeners(0, scope.signal, parent);
    parent.addEventListener('abort', scope.end);
    scope.spawn(body(scope).then(scope.end));
    await scope.ended;
    parent.removeEventListener('abort', scope.end);
    // Closing is what frees a task that waits on a dead connection, so it comes before the wait for tasks.
    while (scope.closers.length > 0 || scope.tasks.size > 0) {
      const closing = scope.closers.splice(0).map(async (close) => close());
      await Promise.allSettled([...closing, ...scope.tasks]);
    }
    if (scope.failure) throw scope.failure.error;
  }

  readonly end = (): void => this.controller.abort();

  /** Errors that follow the end are its echoes, and are dropped. */
  readonly fail = (error: unknown): void => {
    if (this.signal.aborted) return;
    this.failure = { error };
    this.end();
  };

  spawn(task: Promise<unknown>): void {
    const tracked: Promise<void> = task.then(() => {}, this.fail).finally(() => this.tasks.delete(tracked));
    this.tasks.add(tracked);
  }

  /** Closes the resource when the scope ends. If it has ended already, the caller's task ends here too. */
  own<Resource extends { close(): unknown }>(resource: Resource): Resource {
    this.closers.push(() => resource.close());
    this.signal.throwIfAborted();
    return resource;
  }

  every(ms: number, task: () => unknown): void {
    const loop = async () => {
      for (await pause(ms, this.signal); !this.signal.aborted; await pause(ms, this.signal)) await task();
    };
    this.spawn(loop());
  }
}
