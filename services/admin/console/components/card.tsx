import type { ComponentChildren } from 'preact';

interface Props {
  title?: ComponentChildren;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Card({ title, actions, children }: Props) {
  return (
    <section class="card">
      {(title || actions) && (
        <header class="card-head">
          {title && <h2>{title}</h2>}
          <div class="row">{actions}</div>
        </header>
      )}
      {children}
    </section>
  );
}
