import { Compass } from 'lucide-preact';
import { useLocation } from 'preact-iso/router';
import type { User } from '../../schemas/session.ts';
import type { Status, Topology } from '../../schemas/status.ts';
import { Empty } from '../components/empty.tsx';
import { Loaded } from '../components/loaded.tsx';
import { Toasts } from '../components/toasts.tsx';
import { InstallationContext } from '../data/installation.ts';
import { LIVE_MS, useResource } from '../data/use-resource.ts';
import { WizardView } from '../views/wizard/wizard-view.tsx';
import { Sidebar } from './sidebar.tsx';
import { VIEWS } from './views.ts';

const ROUTES = [...VIEWS, { path: '/subscriptions/new', component: WizardView }];

export function Shell({ user }: { user: User }) {
  const topology = useResource<Topology>('/topology');
  const status = useResource<Status>('/status', LIVE_MS);
  const { path } = useLocation();
  const View = ROUTES.find((route) => route.path === path)?.component;
  if (!topology.data) return <Loaded from={topology}>{() => null}</Loaded>;
  return (
    <InstallationContext.Provider value={{ user, topology: topology.data, status }}>
      <div class="shell">
        <Sidebar />
        <main class="stack">
          {View ? (
            <View />
          ) : (
            <Empty
              icon={Compass}
              title="There is no such page"
              action={
                <a class="button" href="/">
                  Go to the overview
                </a>
              }
            />
          )}
        </main>
      </div>
      <Toasts />
    </InstallationContext.Provider>
  );
}
