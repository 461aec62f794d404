import { useState } from 'preact/hooks';
import type { Outcome } from '../../schemas/common.ts';
import { useInstallation } from '../data/installation.ts';
import { useTask } from '../data/use-task.ts';
import { Button, type ButtonProps } from './button.tsx';
import { Dialog } from './dialog.tsx';
import { toast } from './toasts.tsx';

interface Props extends Omit<ButtonProps, 'onClick' | 'busy'> {
  run(): Promise<Outcome>;
  /** Asked first, if it is given. */
  confirm?: { title: string; text: string; verb: string };
}

/** A button that changes something and tells how it went. Viewers do not see it. */
export function Action({ run, confirm, ...button }: Props) {
  const [asking, setAsking] = useState(false);
  const task = useTask();
  if (useInstallation().user.role !== 'operator') return null;
  const go = () => {
    setAsking(false);
    task.run(() =>
      run().then(
        ({ message }) => toast('info', message),
        (error: Error) => toast('bad', error.message),
      ),
    );
  };
  return (
    <>
      <Button {...button} busy={task.busy} onClick={confirm ? () => setAsking(true) : go} />
      {confirm && asking && (
        <Dialog
          title={confirm.title}
          onClose={() => setAsking(false)}
          action={
            <Button kind="danger" onClick={go}>
              {confirm.verb}
            </Button>
          }
        >
          <p>{confirm.text}</p>
        </Dialog>
      )}
    </>
  );
}
