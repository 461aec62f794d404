import { useEffect, useState } from 'preact/hooks';
import type { PlanOutcome } from '../../schemas/common.ts';
import { change, request, withQuery } from './api.ts';
import { useTask } from './use-task.ts';

/** A request to a route that takes `dryRun`: in its body if it has one, and otherwise in its query. */
export interface Planned {
  method: string;
  url: string;
  body?: object;
}

export const dryRun = ({ method, url, body }: Planned, signal?: AbortSignal) =>
  request<PlanOutcome>(method, withQuery(url, { dryRun: !body }), body && { ...body, dryRun: true }, signal);

/** Makes a dry run at once, and the real one when asked. */
export function usePlan({ method, url, body }: Planned, onDone: (outcome: PlanOutcome) => void) {
  const [dry, setDry] = useState<{ preview?: PlanOutcome; error?: Error }>({});
  const task = useTask();
  useEffect(() => {
    const controller = new AbortController();
    const settle = (result: typeof dry) => controller.signal.aborted || setDry(result);
    setDry({});
    dryRun({ method, url, body }, controller.signal).then(
      (preview) => settle({ preview }),
      (error: Error) => settle({ error }),
    );
    return () => controller.abort();
  }, [method, url, JSON.stringify(body)]);
  return {
    preview: dry.preview,
    error: task.error ?? dry.error,
    busy: task.busy,
    carryOut: () => task.run(async () => onDone(await change(method, url, body))),
  };
}
