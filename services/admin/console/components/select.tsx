export type Options = (readonly [value: string, text: string])[];

interface Props {
  label: string;
  value?: string;
  options: Options;
  disabled?: boolean;
  onChange(value: string): void;
}

export function Select({ label, value = '', options, disabled, onChange }: Props) {
  return (
    <select
      aria-label={label}
      value={value}
      disabled={disabled}
      onChange={(event) => onChange(event.currentTarget.value)}
    >
      {options.map(([option, text]) => (
        <option key={option} value={option}>
          {text}
        </option>
      ))}
    </select>
  );
}
