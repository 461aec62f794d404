import { useLocation } from 'preact-iso/router';
import { withQuery } from './api.ts';

/** Keeps a view's choices in its address, so that it can be bookmarked and shared. */
export function useQuery() {
  const { path, query, route } = useLocation();
  const set = (changes: Record<string, string | undefined>) => route(withQuery(path, { ...query, ...changes }), true);
  return [query as Record<string, string | undefined>, set] as const;
}
