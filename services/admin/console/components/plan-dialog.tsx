import type { ComponentChildren } from 'preact';
import { useLayoutEffect } from 'preact/hooks';
import type { PlanOutcome } from '../../schemas/common.ts';
import { type Planned, usePlan } from '../data/use-plan.ts';
import { Button } from './button.tsx';
import { Dialog } from './dialog.tsx';
import { PlanPreview } from './plan-preview.tsx';
import { toast } from './toasts.tsx';

interface Props {
  title: string;
  verb: string;
  danger?: boolean;
  planned: Planned;
  /** Shown above the plan. */
  children?: ComponentChildren;
  onRefusal?(error: Error): void;
  onClose(done?: PlanOutcome): void;
}

/** Shows what a change would do, and then does it. */
export function PlanDialog({ title, verb, danger, planned, children, onRefusal, onClose }: Props) {
  const plan = usePlan(planned, (done) => {
    toast('info', done.message);
    onClose(done);
  });
  useLayoutEffect(() => {
    if (plan.error) onRefusal?.(plan.error);
  }, [plan.error]);
  return (
    <Dialog
      title={title}
      onClose={() => onClose()}
      action={
        <Button kind={danger ? 'danger' : 'primary'} busy={plan.busy} disabled={!plan.preview} onClick={plan.carryOut}>
          {verb}
        </Button>
      }
    >
      {children}
      <PlanPreview {...plan} />
    </Dialog>
  );
}
