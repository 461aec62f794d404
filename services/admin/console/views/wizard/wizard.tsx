import { useEffect, useRef, useState } from 'preact/hooks';
import type { QueueMap } from '../../data/installation.ts';
import { addition } from '../subscriptions/requests.ts';
import { RuleEditor } from '../subscriptions/rule-editor.tsx';
import type { Rule } from '../subscriptions/rule-fields.ts';
import { RuleTrial } from '../subscriptions/rule-trial.tsx';
import { ConnectionStep } from './connection-step.tsx';
import { ReviewStep } from './review-step.tsx';
import { Step } from './step.tsx';
import { type Picked, TablesStep } from './tables-step.tsx';

const STEPS = ['Connections', 'Tables', 'Rules', 'Review'];

export function Wizard({ map }: { map: QueueMap }) {
  const [at, setAt] = useState(0);
  const [picked, setPicked] = useState<Picked>(new Map());
  const [rule, setRule] = useState<Rule>({});
  const stepper = useRef<HTMLOListElement>(null);
  // The button that was pressed is gone, and the keyboard would start again from the menu.
  useEffect(() => stepper.current!.focus(), [at]);
  const moves = { back: () => setAt(at - 1), next: () => setAt(at + 1) };
  const rules = [...picked].map(([table, target]) => ({ ...rule, table, target: target.trim() || undefined }));
  return (
    <>
      <ol class="stepper" ref={stepper} tabIndex={-1}>
        {STEPS.map((name, i) => (
          <li key={name} class={i < at ? 'passed' : undefined} aria-current={i === at ? 'step' : undefined}>
            {name}
          </li>
        ))}
      </ol>
      {at === 0 && <ConnectionStep map={map} next={moves.next} />}
      {at === 1 && <TablesStep map={map.name} picked={picked} onChange={setPicked} {...moves} />}
      {at === 2 && (
        <Step title="Choose the rules" ready {...moves}>
          <div class="card-body stack">
            <RuleEditor rule={rule} onChange={setRule} />
            <RuleTrial map={map.name} rules={rules} validation={addition(map.name, rules, true)} />
          </div>
        </Step>
      )}
      {at === 3 && <ReviewStep map={map.name} rules={rules} back={moves.back} />}
    </>
  );
}
