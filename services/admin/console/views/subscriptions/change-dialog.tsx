import { useState } from 'preact/hooks';
import type { Subscription } from '../../../schemas/subscriptions.ts';
import { Notice } from '../../components/notice.tsx';
import { PlanDialog } from '../../components/plan-dialog.tsx';
import { Segments } from '../../components/segments.tsx';
import { edit } from './requests.ts';
import type { Rule } from './rule-fields.ts';

interface Props {
  map: string;
  subscription: Subscription;
  rule: Rule;
  onClose(done?: object): void;
}

const CONSEQUENCES: Record<string, string> = {
  refresh:
    'They are loaded again from the source. Where that empties the table, rows that only the target has are lost.',
  keep: 'They stay as they are, and only later changes follow the new settings. The table may then differ from its source.',
};

/** Shows what an edit would do. Where the server says that it takes a refresh, it offers one. */
export function ChangeDialog({ map, subscription, rule, onClose }: Props) {
  const [existingRows, setExistingRows] = useState<string>();
  return (
    <PlanDialog
      title={`Change ${subscription.name}?`}
      verb={existingRows === 'refresh' ? 'Save and load again' : 'Save'}
      danger={existingRows === 'refresh'}
      planned={edit(map, subscription, rule, existingRows)}
      onRefusal={({ message }) => message.includes('`existingRows`') && setExistingRows('refresh')}
      onClose={onClose}
    >
      {existingRows && (
        <>
          <Notice
            tone="warn"
            text={`The target's rows were made under the old settings. ${CONSEQUENCES[existingRows]}`}
          />
          <div class="row">
            <Segments
              label="Existing rows"
              value={existingRows}
              options={[
                ['refresh', 'Load them again'],
                ['keep', 'Keep them'],
              ]}
              onChange={setExistingRows}
            />
          </div>
        </>
      )}
    </PlanDialog>
  );
}
