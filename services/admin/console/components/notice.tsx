import { CircleAlert, CircleCheck, Info, TriangleAlert } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { Advice } from './advice.tsx';

const ICONS = { good: CircleCheck, info: Info, warn: TriangleAlert, bad: CircleAlert };

interface Props {
  tone: keyof typeof ICONS;
  /** With none, nothing is shown. */
  text: string | null | undefined;
  children?: ComponentChildren;
}

export function Notice({ tone, text, children }: Props) {
  const Icon = ICONS[tone];
  if (!text) return null;
  return (
    <div class={`notice ${tone}`} role={tone === 'bad' ? 'alert' : 'status'}>
      <Icon size={16} />
      <Advice text={text} />
      {children}
    </div>
  );
}
