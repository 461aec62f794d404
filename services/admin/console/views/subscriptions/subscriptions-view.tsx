import { Plus } from 'lucide-preact';
import { MapPage } from '../../components/map-page.tsx';
import { withQuery } from '../../data/api.ts';
import { useInstallation } from '../../data/installation.ts';
import { SubscriptionList } from './subscription-list.tsx';

export function SubscriptionsView() {
  const { user } = useInstallation();
  return (
    <MapPage
      title="Subscriptions"
      about="The tables that are replicated, and how."
      actions={({ name, group }) =>
        user.role === 'operator' &&
        !group && (
          <a class="button primary" href={withQuery('/subscriptions/new', { map: name })}>
            <Plus size={15} />
            Add tables
          </a>
        )
      }
    >
      {({ name }) => <SubscriptionList map={name} />}
    </MapPage>
  );
}
