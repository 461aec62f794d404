import type { Qrelay } from '../support/qrelay.ts';

export async function addressOf(service: Qrelay): Promise<string> {
  return (await service.logged(/"url":"(http:[^"]+)"/))[1];
}

/** Calls the API as "METHOD /path". */
export function apiClient(address: string, token?: string) {
  const call = async (route: string, body?: unknown, headers = {}) => {
    const [method, path] = route.split(' ');
    const response = await fetch(`${address}/api${path}`, {
      method,
      headers: {
        ...(token && { authorization: `Bearer ${token}` }),
        ...(body !== undefined && { 'content-type': 'application/json' }),
        ...headers,
      },
      body: JSON.stringify(body),
    });
    return { status: response.status, headers: response.headers, body: await response.json() };
  };
  const ok = async (route: string, body?: unknown) => {
    const answer = await call(route, body);
    if (answer.status !== 200) throw new Error(`${route}: ${answer.status} ${JSON.stringify(answer.body)}`);
    return answer.body;
  };
  return { call, ok };
}
