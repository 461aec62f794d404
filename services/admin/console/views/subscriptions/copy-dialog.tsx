import { useState } from 'preact/hooks';
import type { Subscription } from '../../../schemas/subscriptions.ts';
import { Button } from '../../components/button.tsx';
import { Dialog } from '../../components/dialog.tsx';
import { PlanDialog } from '../../components/plan-dialog.tsx';
import { Fields } from './nested-inputs.tsx';
import { addition } from './requests.ts';
import { RuleEditor } from './rule-editor.tsx';
import type { Rule } from './rule-fields.ts';
import { text } from './rule-inputs.tsx';
import { RuleTrial } from './rule-trial.tsx';

const NAMES = [
  { key: 'name', name: 'Name', help: 'Letters, digits, "_" and "-".', Input: text('orders_audit') },
  { key: 'target', name: 'Target table', help: 'Created if missing.', Input: text('public.orders_audit') },
];

interface Props {
  map: string;
  subscription: Subscription;
  onClose(done?: object): void;
}

/** Adds another subscription to the same source table, starting from this one's settings. */
export function CopyDialog({ map, subscription, onClose }: Props) {
  const [rule, setRule] = useState<Rule>({ ...subscription.rule, name: undefined, target: undefined, sql: undefined });
  const [isReviewing, setReviewing] = useState(false);
  const planned = addition(map, [rule]);
  const isNamed = Boolean(rule.name && rule.target);
  if (isReviewing)
    return (
      <PlanDialog
        title={`Add ${rule.name}?`}
        verb="Subscribe"
        planned={planned}
        onClose={(done) => (done ? onClose(done) : setReviewing(false))}
      />
    );
  const review = (
    <Button kind="primary" disabled={!isNamed} onClick={() => setReviewing(true)}>
      Review
    </Button>
  );
  return (
    <Dialog title={`Subscribe to ${subscription.source} again`} wide onClose={() => onClose()} action={review}>
      <Fields of={NAMES} value={rule} onChange={(changed) => setRule(changed!)} />
      <RuleEditor rule={rule} onChange={setRule} />
      {isNamed && <RuleTrial map={map} rules={[rule]} validation={planned} />}
    </Dialog>
  );
}
