import { useState } from 'preact/hooks';
import { Notice } from '../../components/notice.tsx';
import { withQuery } from '../../data/api.ts';

const FIRST = 3;

/** The view that can do what a problem's advice says. */
const VIEWS = [
  [/qrelay exceptions/, 'exceptions'],
  [/qrelay (start|refresh) \S+\/|tables still loading/, 'subscriptions'],
  [/qrelay (start|refresh|queue)/, 'queues'],
] as const;

function linkFor(problem: string) {
  const view = VIEWS.find(([pattern]) => pattern.test(problem))?.[1];
  const map = /qrelay \w+ '?([\w-]+)\//.exec(problem)?.[1] ?? problem.split(' ')[0];
  return (
    view && (
      <a class="link" href={withQuery(`/${view}`, { map })}>
        Go to {view}
      </a>
    )
  );
}

export function Problems({ problems }: { problems: string[] }) {
  const [all, setAll] = useState(false);
  const shown = all ? problems : problems.slice(0, FIRST);
  if (problems.length === 0) return null;
  return (
    <div class="stack tight">
      {shown.map((problem) => (
        <Notice key={problem} tone="warn" text={problem}>
          {linkFor(problem)}
        </Notice>
      ))}
      {shown.length < problems.length && (
        <button type="button" class="link" onClick={() => setAll(true)}>
          Show {problems.length - FIRST} more
        </button>
      )}
    </div>
  );
}
