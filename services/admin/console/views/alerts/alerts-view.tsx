import { Page } from '../../components/page.tsx';
import { FiringAlerts } from './firing-alerts.tsx';
import { Schedules } from './schedules.tsx';

export function AlertsView() {
  return (
    <Page title="Alerts" about="What people are being told of, and what runs by the clock.">
      <FiringAlerts />
      <Schedules />
    </Page>
  );
}
