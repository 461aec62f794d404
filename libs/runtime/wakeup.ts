/** Lets one loop sleep until something that it watches has changed. */
export class Wakeup {
  private wakeSleeper?: () => void;

  constructor(private readonly signal: AbortSignal) {
    signal.addEventListener('abort', this.notify);
  }

  readonly notify = (): void => this.wakeSleeper?.();

  /** Check the condition and call this with no await between, or a change may be missed. */
  async wait(timeoutMs?: number): Promise<void> {
    this.signal.throwIfAborted();
    const timer = timeoutMs === undefined ? undefined : setTimeout(this.notify, timeoutMs);
    await new Promise<void>((resolve) => {
      this.wakeSleeper = resolve;
    });
    this.wakeSleeper = undefined;
    clearTimeout(timer);
    this.signal.throwIfAborted();
  }
}
