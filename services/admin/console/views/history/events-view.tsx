import { ScrollText } from 'lucide-preact';
import type { EventPage } from '../../../schemas/journals.ts';
import { Advice } from '../../components/advice.tsx';
import { Badge } from '../../components/badge.tsx';
import { Empty } from '../../components/empty.tsx';
import { Page } from '../../components/page.tsx';
import { Segments } from '../../components/segments.tsx';
import type { Options } from '../../components/select.tsx';
import { withQuery } from '../../data/api.ts';
import { useQuery } from '../../data/use-query.ts';
import { JournalCard } from './journal-card.tsx';

const LEVELS: Options = [
  ['', 'Everything'],
  ['warning', 'Warnings and errors'],
  ['error', 'Errors'],
];

export function EventsView() {
  const [{ level = '' }, setQuery] = useQuery();
  return (
    <Page
      title="Event log"
      about="What the services have reported."
      actions={<Segments label="Level" value={level} options={LEVELS} onChange={(level) => setQuery({ level })} />}
    >
      <JournalCard<EventPage['items'][number]>
        url={withQuery('/events', { level })}
        empty={
          <Empty icon={ScrollText} title="No events">
            {level ? 'Nothing this grave has been reported.' : 'They appear once capture or apply has started.'}
          </Empty>
        }
        columns={[
          { head: 'Level', cell: ({ level }) => <Badge state={level} /> },
          {
            head: 'Database',
            cell: ({ database, side }) => (
              <>
                {database} <span class="muted">{side}</span>
              </>
            ),
          },
          { head: 'Event', kind: 'wide', cell: ({ text }) => <Advice text={text} /> },
        ]}
      />
    </Page>
  );
}
