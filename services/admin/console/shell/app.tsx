import { useEffect, useState } from 'preact/hooks';
import { LocationProvider } from 'preact-iso/router';
import type { User } from '../../schemas/session.ts';
import { ApiError, apiEvents, request } from '../data/api.ts';
import { Shell } from './shell.tsx';
import { SignIn } from './sign-in.tsx';

/** A link may bring a token in its fragment, which no server or proxy sees. It is taken out of the address at once. */
function openSession(): Promise<User> {
  const token = /^#token=(.+)/.exec(location.hash)?.[1];
  if (!token) {
    return request<User>('GET', '/session').catch((error) =>
      Promise.reject(error instanceof ApiError && error.status === 401 ? undefined : error),
    );
  }
  history.replaceState(null, '', location.pathname + location.search);
  return request('POST', '/session', { token });
}

export function App() {
  const [session, setSession] = useState<{ user?: User; error?: Error }>();
  useEffect(() => {
    const open = () =>
      openSession().then(
        (user) => setSession({ user }),
        (error?: Error) => setSession({ error }),
      );
    void open();
    // After a restart, the new link is often pasted into the old tab.
    addEventListener('hashchange', () => location.hash.startsWith('#token=') && open());
    apiEvents.addEventListener('signed-out', () => setSession({}));
  }, []);
  if (!session) return null;
  if (!session.user) return <SignIn error={session.error} onSignedIn={(user) => setSession({ user })} />;
  return (
    <LocationProvider scope={/^\/(?!api\/)/}>
      <Shell user={session.user} />
    </LocationProvider>
  );
}
