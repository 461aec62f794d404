import { Braces, LogOut } from 'lucide-preact';
import { Fragment } from 'preact';
import { useLocation } from 'preact-iso/router';
import { Button } from '../components/button.tsx';
import { toast } from '../components/toasts.tsx';
import { apiEvents, request, withQuery } from '../data/api.ts';
import { compact, label, openExceptions } from '../data/format.ts';
import { useInstallation } from '../data/installation.ts';
import { useKeys } from '../data/use-keys.ts';
import { Health } from './health.tsx';
import { Shortcuts } from './shortcuts.tsx';
import { ThemeButton } from './theme-button.tsx';
import { VIEWS } from './views.ts';

const signOut = () =>
  request('DELETE', '/session').then(
    () => apiEvents.dispatchEvent(new Event('signed-out')),
    (error: Error) => toast('bad', error.message),
  );

export function Sidebar() {
  const { user, status } = useInstallation();
  const { path: current, query, route } = useLocation();
  const link = (path: string) => withQuery(path, { map: query.map });
  useKeys(Object.fromEntries(VIEWS.map(({ path }, i) => [i + 1, () => route(link(path))])));
  const troubled = status.data?.queueMaps.filter((map) => map.openExceptions) ?? [];
  return (
    <aside class="sidebar">
      <div class="brand">
        <img src="/logo.svg" alt="" width={26} height={26} />
        qrelay
        <Health />
      </div>
      <nav aria-label="Views">
        {VIEWS.map(({ group, path, name, icon: Icon }, i) => (
          <Fragment key={path}>
            {group !== VIEWS[i - 1]?.group && <span class="group">{group}</span>}
            <a href={link(path)} aria-current={path === `/${current.split('/')[1]}` ? 'page' : undefined}>
              <Icon size={16} />
              {name}
              {path === '/exceptions' && troubled.length > 0 ? (
                <span class="tally warn">{openExceptions(troubled, compact)}</span>
              ) : null}
            </a>
          </Fragment>
        ))}
      </nav>
      <div class="row tools">
        <ThemeButton />
        <Shortcuts />
        <a
          class="button quiet square"
          href="/api/openapi.json"
          target="_blank"
          rel="noreferrer"
          title="OpenAPI document"
          aria-label="OpenAPI document"
        >
          <Braces size={15} />
        </a>
      </div>
      <div class="account">
        <span class="avatar">{user.name.charAt(0)}</span>
        <div>
          <b>{user.name}</b>
          <small>{label(user.role)}</small>
        </div>
        <Button kind="quiet" icon={LogOut} label="Sign out" onClick={signOut} />
      </div>
    </aside>
  );
}
