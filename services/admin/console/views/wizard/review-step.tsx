import { useState } from 'preact/hooks';
import { useLocation } from 'preact-iso/router';
import { PlanPreview } from '../../components/plan-preview.tsx';
import { toast } from '../../components/toasts.tsx';
import { withQuery } from '../../data/api.ts';
import { plural } from '../../data/format.ts';
import { usePlan } from '../../data/use-plan.ts';
import { addition } from '../subscriptions/requests.ts';
import type { Rule } from '../subscriptions/rule-fields.ts';
import { Step } from './step.tsx';

export function ReviewStep({ map, rules, back }: { map: string; rules: Rule[]; back(): void }) {
  const { route } = useLocation();
  const [replaceRows, setReplaceRows] = useState(false);
  const tables = plural(rules.length, 'table');
  const plan = usePlan(addition(map, rules, replaceRows), () => {
    toast('info', `Subscribed ${tables}.`);
    route(withQuery('/subscriptions', { map }));
  });
  return (
    <Step
      title="Review what will be done"
      verb={`Subscribe ${tables}`}
      ready={plan.preview !== undefined}
      busy={plan.busy}
      back={back}
      next={plan.carryOut}
    >
      <div class="card-body stack">
        <PlanPreview {...plan} />
        {(replaceRows || plan.error?.message.includes('--replace-rows')) && (
          <label class="check">
            <input type="checkbox" checked={replaceRows} onChange={() => setReplaceRows(!replaceRows)} />
            Replace rows: empty any of these target tables that holds some
          </label>
        )}
      </div>
    </Step>
  );
}
