import { LoaderCircle, type LucideIcon } from 'lucide-preact';
import type { ComponentChildren } from 'preact';

export interface ButtonProps {
  kind?: 'primary' | 'danger' | 'quiet';
  icon?: LucideIcon;
  /** Names a button that has only an icon. */
  label?: string;
  busy?: boolean;
  disabled?: boolean;
  /** With none, it submits its form. */
  onClick?(): void;
  children?: ComponentChildren;
}

export function Button({ kind, icon, label, busy, disabled, onClick, children }: ButtonProps) {
  const Icon = busy ? LoaderCircle : icon;
  return (
    <button
      type={onClick ? 'button' : 'submit'}
      class={`button ${kind ?? ''} ${children ? '' : 'square'}`}
      aria-label={label}
      title={label}
      aria-busy={busy}
      disabled={disabled || busy}
      onClick={onClick}
    >
      {Icon && <Icon size={15} />}
      {children}
    </button>
  );
}
