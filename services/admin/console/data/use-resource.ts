import { useEffect, useState } from 'preact/hooks';
import { apiEvents, isRefusal, request } from './api.ts';

export const LIVE_MS = 3000;
/** A request that hangs must not leave an old state on show as the present one. */
const PATIENCE_MS = 40_000;

export interface Resource<T> {
  /** The last answer, which stays through a later outage. */
  data?: T;
  error?: Error;
  reload(): void;
}

/** Reads a path, again after every change, and every `everyMs` while the page is in view. */
export function useResource<T>(url: string, everyMs?: number): Resource<T> {
  const [state, setState] = useState<{ url?: string; data?: T; error?: Error }>({});
  const [round, setRound] = useState(0);
  const reload = () => setRound((last) => last + 1);

  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    let timer: number | undefined;
    const again = () =>
      document.hidden ? document.addEventListener('visibilitychange', reload, { signal }) : reload();
    apiEvents.addEventListener('changed', reload, { signal });
    void request<T>('GET', url, undefined, AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]))
      .then(
        (data) => ({ data }),
        // A refusal means that the old answer no longer holds, whereas an outage only leaves it old.
        (error: Error) => (isRefusal(error) ? { error, data: undefined } : { error }),
      )
      .then((answer) => {
        if (signal.aborted) return;
        setState((last) => ({ url, data: last.url === url ? last.data : undefined, ...answer }));
        if (everyMs) timer = window.setTimeout(again, everyMs);
      });
    return () => {
      controller.abort();
      clearTimeout(timer);
    };
  }, [url, everyMs, round]);

  return { ...(state.url === url && state), reload };
}
