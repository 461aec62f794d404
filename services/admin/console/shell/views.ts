import {
  Bell,
  ChartLine,
  GitCompareArrows,
  Layers,
  LayoutDashboard,
  ScrollText,
  ShieldCheck,
  Table2,
  TriangleAlert,
} from 'lucide-preact';
import { ActivityView } from '../views/activity/activity-view.tsx';
import { AlertsView } from '../views/alerts/alerts-view.tsx';
import { ExceptionsView } from '../views/exceptions/exceptions-view.tsx';
import { AuditView } from '../views/history/audit-view.tsx';
import { EventsView } from '../views/history/events-view.tsx';
import { JobsView } from '../views/jobs/jobs-view.tsx';
import { OverviewView } from '../views/overview/overview-view.tsx';
import { QueuesView } from '../views/queues/queues-view.tsx';
import { SubscriptionsView } from '../views/subscriptions/subscriptions-view.tsx';

/** In the order of the menu, which is also that of the number keys. */
export const VIEWS = [
  { group: 'Monitor', path: '/', name: 'Overview', icon: LayoutDashboard, component: OverviewView },
  { group: 'Monitor', path: '/activity', name: 'Activity', icon: ChartLine, component: ActivityView },
  { group: 'Monitor', path: '/queues', name: 'Queues', icon: Layers, component: QueuesView },
  { group: 'Operate', path: '/subscriptions', name: 'Subscriptions', icon: Table2, component: SubscriptionsView },
  { group: 'Operate', path: '/exceptions', name: 'Exceptions', icon: TriangleAlert, component: ExceptionsView },
  { group: 'Operate', path: '/jobs', name: 'Diffs and jobs', icon: GitCompareArrows, component: JobsView },
  { group: 'Operate', path: '/alerts', name: 'Alerts', icon: Bell, component: AlertsView },
  { group: 'History', path: '/events', name: 'Event log', icon: ScrollText, component: EventsView },
  { group: 'History', path: '/audit', name: 'Audit trail', icon: ShieldCheck, component: AuditView },
];
