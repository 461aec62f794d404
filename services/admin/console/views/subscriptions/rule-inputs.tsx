import { useState } from 'preact/hooks';
import { Select } from '../../components/select.tsx';

export interface InputProps {
  label: string;
  value: unknown;
  onChange(value: unknown): void;
}

export function choice(...choices: [value: unknown, text: string][]) {
  return ({ label, value, onChange }: InputProps) => (
    <Select
      label={label}
      value={String(value ?? choices[0]![0])}
      options={choices.map(([option, text]) => [String(option), text])}
      onChange={(chosen) => onChange(choices.find(([option]) => String(option) === chosen)![0])}
    />
  );
}

export function ListInput({ label, value, onChange }: InputProps) {
  const [text, setText] = useState(Array.isArray(value) ? value.join(', ') : '');
  const take = (typed: string) => {
    setText(typed);
    onChange(typed.match(/[^\s,]+/g) ?? []);
  };
  return (
    <input aria-label={label} value={text} placeholder="None" onInput={(event) => take(event.currentTarget.value)} />
  );
}
