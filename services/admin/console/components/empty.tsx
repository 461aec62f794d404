import type { LucideIcon } from 'lucide-preact';
import type { ComponentChildren } from 'preact';

interface Props {
  icon: LucideIcon;
  title: string;
  tone?: 'good' | 'bad';
  action?: ComponentChildren;
  children?: ComponentChildren;
}

export function Empty({ icon: Icon, title, tone, action, children }: Props) {
  return (
    <div class="empty" role={tone === 'bad' ? 'alert' : undefined}>
      <span class={`emblem ${tone ?? ''}`}>
        <Icon size={20} />
      </span>
      <h3>{title}</h3>
      <p class="muted">{children}</p>
      {action}
    </div>
  );
}
