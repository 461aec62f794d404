export class ApiError extends Error {
  constructor(
    readonly status: number,
    problem: string,
    remedy = '',
  ) {
    super(`${problem} ${remedy}`.trim());
  }
}

/** The server is well, but this cannot be had as things stand. */
export const isRefusal = (error: Error) => error instanceof ApiError && error.status === 409;

/** Tells of `changed` after every change, and of `signed-out` when the session has ended. */
export const apiEvents = new EventTarget();

export const announceChange = () => apiEvents.dispatchEvent(new Event('changed'));

/** A template for paths, which encodes what is put into it. */
export function path(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/** Leaves out what is empty. */
export function withQuery(base: string, query: Record<string, string | number | boolean | null | undefined>): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return given.length === 0 ? base : `${base}${base.includes('?') ? '&' : '?'}${new URLSearchParams(given)}`;
}

export async function request<T>(method: string, url: string, body?: object, signal?: AbortSignal): Promise<T> {
  const headers = { 'x-requested-with': 'qrelay', ...(body && { 'content-type': 'application/json' }) };
  const response = await fetch(`/api${url}`, { method, headers, body: body && JSON.stringify(body), signal }).catch(
    () => {
      throw new ApiError(0, 'qrelay admin does not answer.', 'Check that it is running.');
    },
  );
  if (response.ok) return response.json();
  if (response.status === 401 && url !== '/session') apiEvents.dispatchEvent(new Event('signed-out'));
  // A proxy's error page is not JSON.
  const { problem, remedy } = await response
    .json()
    .catch(() => ({ problem: `The server answered ${response.status}.` }));
  throw new ApiError(response.status, problem, remedy);
}

/** Whatever its outcome, everything on screen is read again. */
export function change<T>(method: string, url: string, body?: object): Promise<T> {
  return request<T>(method, url, body).finally(announceChange);
}
