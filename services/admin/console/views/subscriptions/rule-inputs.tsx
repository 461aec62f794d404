import type { ComponentType } from 'preact';
import { useState } from 'preact/hooks';
import { Select } from '../../components/select.tsx';

export interface InputProps {
  label: string;
  /** Undefined is "not set". */
  value: unknown;
  onChange(value: unknown): void;
}

export type Input = ComponentType<InputProps>;

export interface RuleField {
  /** As in the configuration file. */
  key: string;
  name: string;
  help?: string;
  Input: Input;
  /** It takes the whole width. */
  wide?: boolean;
  /** The one target type that it is for. */
  type?: string;
}

export function choice(...choices: [value: unknown, text: string][]): Input {
  return ({ label, value, onChange }) => (
    <Select
      label={label}
      value={String(value ?? choices[0]![0])}
      options={choices.map(([option, text]) => [String(option), text])}
      onChange={(chosen) => onChange(choices.find(([option]) => String(option) === chosen)![0])}
    />
  );
}

export function text(placeholder: string): Input {
  return ({ label, value, onChange }) => (
    <input
      aria-label={label}
      value={String(value ?? '')}
      placeholder={placeholder}
      spellcheck={false}
      onInput={(event) => onChange(event.currentTarget.value || undefined)}
    />
  );
}

export function expression(placeholder: string): Input {
  return ({ label, value, onChange }) => (
    <textarea
      aria-label={label}
      rows={1}
      value={String(value ?? '')}
      placeholder={placeholder}
      spellcheck={false}
      onInput={(event) => onChange(event.currentTarget.value || undefined)}
    />
  );
}

export function list(placeholder: string, separator = /,/): Input {
  const Text = text(placeholder);
  return ({ label, value, onChange }) => {
    const [typed, setTyped] = useState(Array.isArray(value) ? value.join(', ') : '');
    const take = (given: unknown = '') => {
      const items = String(given)
        .split(separator)
        .flatMap((item) => item.trim() || []);
      setTyped(String(given));
      onChange(items.length > 0 ? items : undefined);
    };
    return <Text label={label} value={typed} onChange={take} />;
  };
}

/** Text, where null has a meaning of its own and an empty box is empty text. */
export function textOrNull(placeholder: string, nullName: string): Input {
  const Text = text(placeholder);
  return ({ label, value, onChange }) => (
    <div class="joined">
      {value !== null && <Text label={label} value={value} onChange={(given) => onChange(given ?? '')} />}
      <label class="check">
        <input type="checkbox" checked={value === null} onChange={() => onChange(value === null ? '' : null)} />
        {nullName}
      </label>
    </div>
  );
}
