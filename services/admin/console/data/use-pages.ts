import { useState } from 'preact/hooks';
import { withQuery } from './api.ts';
import { LIVE_MS, useResource } from './use-resource.ts';

export interface Pages {
  number: number;
  previous?: () => void;
  next?: () => void;
}

/** Pages through a list by its cursors. Only the first page is live, so that older ones hold still. */
export function usePages<Page extends { next: string | null }>(url: string) {
  const [trail, setTrail] = useState({ url, cursors: [] as string[] });
  const cursors = trail.url === url ? trail.cursors : [];
  const resource = useResource<Page>(
    withQuery(url, { cursor: cursors.at(-1) }),
    cursors.length === 0 ? LIVE_MS : undefined,
  );
  const next = resource.data?.next;
  const pages: Pages = {
    number: cursors.length + 1,
    previous: cursors.length > 0 ? () => setTrail({ url, cursors: cursors.slice(0, -1) }) : undefined,
    next: next ? () => setTrail({ url, cursors: [...cursors, next] }) : undefined,
  };
  return { resource, pages };
}
