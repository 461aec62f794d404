import type { LucideIcon } from 'lucide-preact';
import { Badge } from '../../components/badge.tsx';

interface Props {
  icon: LucideIcon;
  name: string;
  note: string;
  state?: string;
  href?: string;
}

/** A place on a route: a database, a queue or a destination. */
export function Stop({ icon: Icon, name, note, state, href }: Props) {
  return (
    <div class="stop">
      <span class="emblem">
        <Icon size={18} />
      </span>
      <div>
        <b title={name}>{href ? <a href={href}>{name}</a> : name}</b>
        <small title={note}>{note}</small>
      </div>
      {state && <Badge state={state} />}
    </div>
  );
}
