import type { ComponentChildren } from 'preact';
import { Button } from '../../components/button.tsx';
import { Card } from '../../components/card.tsx';

export interface Moves {
  back?(): void;
  next(): void;
}

interface Props extends Moves {
  title: string;
  actions?: ComponentChildren;
  note?: string;
  verb?: string;
  ready: boolean;
  busy?: boolean;
  children: ComponentChildren;
}

export function Step({ title, actions, note, verb = 'Continue', ready, busy, back, next, children }: Props) {
  return (
    <Card title={title} actions={actions}>
      {children}
      <footer class="card-foot">
        <span class="muted">{note}</span>
        <div class="row">
          {back && (
            <Button disabled={busy} onClick={back}>
              Back
            </Button>
          )}
          <Button kind="primary" disabled={!ready} busy={busy} onClick={next}>
            {verb}
          </Button>
        </div>
      </footer>
    </Card>
  );
}
