import { toneOf } from '../../components/badge.tsx';

/** The service that carries changes from one stop to the next. */
export function Hop({ name, state, note }: { name: string; state: string; note?: string }) {
  return (
    <div class={`hop ${toneOf(state)}`}>
      <b>{name}</b>
      <hr />
      <small>{note ?? state}</small>
    </div>
  );
}
