import { Inbox, RotateCw, SkipForward } from 'lucide-preact';
import type { QueueHead } from '../../../schemas/queues.ts';
import { Action } from '../../components/action.tsx';
import { Button } from '../../components/button.tsx';
import { Card } from '../../components/card.tsx';
import { Empty } from '../../components/empty.tsx';
import { Loaded } from '../../components/loaded.tsx';
import { change, path } from '../../data/api.ts';
import { useResource } from '../../data/use-resource.ts';
import { Message } from './message.tsx';

const SKIP = {
  title: 'Skip this transaction?',
  text: 'None of it is applied. Its changes go to the exceptions table, where they can be retried, and the queue starts again.',
  verb: 'Skip it',
};

/** Not live, so that it holds still while it is read. */
export function Messages({ map }: { map: string }) {
  const head = useResource<QueueHead>(path`/maps/${map}/messages`);
  const position = head.data?.stoppedAt;
  const actions = (
    <>
      {position && (
        <Action icon={SkipForward} confirm={SKIP} run={() => change('POST', path`/maps/${map}/skip`, { position })}>
          Skip the first
        </Action>
      )}
      <Button icon={RotateCw} onClick={head.reload}>
        Look again
      </Button>
    </>
  );
  return (
    <Card title="Next transactions" actions={actions}>
      <Loaded from={head}>
        {({ transactions }) =>
          transactions.length === 0 ? (
            <Empty icon={Inbox} title="Nothing is waiting">
              The queue held no changes at the moment of looking.
            </Empty>
          ) : (
            transactions.map((transaction, i) => (
              <Message
                key={transaction.position}
                transaction={transaction}
                first={i === 0}
                blocks={transaction.position === position}
              />
            ))
          )
        }
      </Loaded>
    </Card>
  );
}
