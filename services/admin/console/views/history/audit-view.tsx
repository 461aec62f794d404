import { ShieldCheck } from 'lucide-preact';
import type { AuditPage } from '../../../schemas/journals.ts';
import { Badge } from '../../components/badge.tsx';
import { Empty } from '../../components/empty.tsx';
import { Page } from '../../components/page.tsx';
import { label } from '../../data/format.ts';
import { JournalCard } from './journal-card.tsx';

export function AuditView() {
  return (
    <Page title="Audit trail" about="Who changed what, through the console or the API.">
      <JournalCard<AuditPage['items'][number]>
        url="/audit"
        empty={
          <Empty icon={ShieldCheck} title="No changes yet">
            Each one is recorded here before it is made.
          </Empty>
        }
        columns={[
          {
            head: 'User',
            cell: ({ user, address }) => (
              <>
                <b>{user}</b>
                <small>{address}</small>
              </>
            ),
          },
          {
            head: 'Change',
            cell: ({ action, subject }) => (
              <>
                {label(action)}
                <small>{subject}</small>
              </>
            ),
          },
          { head: 'Outcome', cell: ({ outcome }) => <Badge state={outcome} /> },
          {
            head: 'Details',
            kind: 'wide',
            cell: ({ text, parameters }) => (
              <>
                {text}
                {parameters && (
                  <details>
                    <summary>Request</summary>
                    <pre>{JSON.stringify(JSON.parse(parameters), null, 2)}</pre>
                  </details>
                )}
              </>
            ),
          },
        ]}
      />
    </Page>
  );
}
