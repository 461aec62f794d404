import type { Options } from './select.tsx';

interface Props {
  label: string;
  value: string;
  options: Options;
  onChange(value: string): void;
}

/** A choice among a few, all in view. */
export function Segments({ label, value, options, onChange }: Props) {
  return (
    <fieldset class="segments" aria-label={label}>
      {options.map(([option, text]) => (
        <button key={option} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
          {text}
        </button>
      ))}
    </fieldset>
  );
}
