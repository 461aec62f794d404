import { Copy, Trash2 } from 'lucide-preact';
import { useState } from 'preact/hooks';
import type { Subscription } from '../../../schemas/subscriptions.ts';
import { Button } from '../../components/button.tsx';
import { Dialog } from '../../components/dialog.tsx';
import { Facts } from '../../components/facts.tsx';
import { Notice } from '../../components/notice.tsx';
import { PlanDialog } from '../../components/plan-dialog.tsx';
import { withQuery } from '../../data/api.ts';
import { useInstallation } from '../../data/installation.ts';
import { ChangeDialog } from './change-dialog.tsx';
import { CopyDialog } from './copy-dialog.tsx';
import { edit, urlOf } from './requests.ts';
import { RuleEditor } from './rule-editor.tsx';
import { RuleTrial } from './rule-trial.tsx';

interface Props {
  map: string;
  subscription: Subscription;
  onClose(): void;
}

export function SubscriptionDialog({ map, subscription, onClose }: Props) {
  const { name, source, target, key, owner, version } = subscription;
  const [rule, setRule] = useState(subscription.rule);
  const [step, setStep] = useState<'save' | 'remove' | 'copy'>();
  const { user, topology } = useInstallation();
  const isOperator = user.role === 'operator';
  const editable = isOperator && owner === 'console';
  const isGrouped = topology.queueMaps.some((one) => one.name === map && one.group);
  const finish = (done?: object) => (done ? onClose() : setStep(undefined));

  if (step === 'save') return <ChangeDialog map={map} subscription={subscription} rule={rule} onClose={finish} />;
  if (step === 'copy') return <CopyDialog map={map} subscription={subscription} onClose={finish} />;
  if (step === 'remove')
    return (
      <PlanDialog
        title={`Remove ${name}?`}
        verb="Remove"
        danger
        planned={{ method: 'DELETE', url: withQuery(urlOf(map, subscription), { version }) }}
        onClose={finish}
      />
    );
  const actions = (
    <>
      <Button icon={Copy} onClick={() => setStep('copy')}>
        Subscribe again…
      </Button>
      {editable && (
        <>
          <Button icon={Trash2} onClick={() => setStep('remove')}>
            Remove…
          </Button>
          <Button kind="primary" onClick={() => setStep('save')}>
            Review changes
          </Button>
        </>
      )}
    </>
  );
  return (
    <Dialog title={name} wide onClose={onClose} action={isOperator && !isGrouped && actions}>
      {owner !== 'console' && (
        <Notice
          tone="info"
          text={`${owner === 'file' ? 'The configuration file' : owner} defines this subscription, so it is read-only here.`}
        />
      )}
      <Facts
        of={{ 'Source table': source, 'Target table': target, Key: key.join(', ') || 'None: whole rows are matched' }}
      />
      <RuleEditor rule={rule} readOnly={!editable} onChange={setRule} />
      {isOperator && (
        <RuleTrial
          map={map}
          rules={[rule]}
          validation={editable ? edit(map, subscription, rule, 'refresh') : undefined}
        />
      )}
    </Dialog>
  );
}
