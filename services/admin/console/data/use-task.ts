import { useState } from 'preact/hooks';

/** Tracks something that the user has set off. */
export function useTask() {
  const [state, setState] = useState<{ busy?: boolean; error?: Error }>({});
  const run = (task: () => Promise<unknown>) => {
    setState({ busy: true });
    task().then(
      () => setState({}),
      (error: Error) => setState({ error }),
    );
  };
  return { ...state, run };
}
