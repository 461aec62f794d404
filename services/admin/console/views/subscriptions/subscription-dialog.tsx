import { Trash2 } from 'lucide-preact';
import { useState } from 'preact/hooks';
import type { Subscription } from '../../../schemas/subscriptions.ts';
import { Button } from '../../components/button.tsx';
import { Dialog } from '../../components/dialog.tsx';
import { Facts } from '../../components/facts.tsx';
import { Notice } from '../../components/notice.tsx';
import { PlanDialog } from '../../components/plan-dialog.tsx';
import { path, withQuery } from '../../data/api.ts';
import { useInstallation } from '../../data/installation.ts';
import { RuleEditor } from './rule-editor.tsx';

export function SubscriptionDialog({
  map,
  subscription,
  onClose,
}: {
  map: string;
  subscription: Subscription;
  onClose(): void;
}) {
  const { name, target, key, owner, version } = subscription;
  const [rule, setRule] = useState(subscription.rule);
  const [step, setStep] = useState<'save' | 'remove'>();
  const editable = useInstallation().user.role === 'operator' && owner === 'console';
  const url = path`/maps/${map}/subscriptions/${name}`;
  const finish = (done?: object) => (done ? onClose() : setStep(undefined));

  if (step === 'save')
    return (
      <PlanDialog
        title={`Change ${name}?`}
        verb="Save"
        planned={{ method: 'PUT', url, body: { rule, version } }}
        onClose={finish}
      />
    );
  if (step === 'remove')
    return (
      <PlanDialog
        title={`Remove ${name}?`}
        verb="Remove"
        danger
        planned={{ method: 'DELETE', url: withQuery(url, { version }) }}
        onClose={finish}
      />
    );
  const actions = (
    <>
      <Button icon={Trash2} onClick={() => setStep('remove')}>
        Remove…
      </Button>
      <Button kind="primary" onClick={() => setStep('save')}>
        Review changes
      </Button>
    </>
  );
  return (
    <Dialog title={name} onClose={onClose} action={editable && actions}>
      {owner !== 'console' && (
        <Notice
          tone="info"
          text={`${owner === 'file' ? 'The configuration file' : owner} defines this subscription, so it is read-only here.`}
        />
      )}
      <Facts of={{ 'Target table': target, Key: key.join(', ') || 'None: whole rows are matched' }} />
      <RuleEditor rule={rule} readOnly={!editable} onChange={setRule} />
    </Dialog>
  );
}
