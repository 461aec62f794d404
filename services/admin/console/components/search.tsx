import { useRef } from 'preact/hooks';
import { useKeys } from '../data/use-keys.ts';

export function Search({ label, value, onInput }: { label: string; value: string; onInput(text: string): void }) {
  const input = useRef<HTMLInputElement>(null);
  useKeys({ '/': () => input.current?.focus() });
  return (
    <input
      ref={input}
      type="search"
      aria-label={label}
      placeholder={label}
      value={value}
      onInput={(event) => onInput(event.currentTarget.value)}
    />
  );
}

export const matches = (name: string, search: string) => name.toLowerCase().includes(search.trim().toLowerCase());
