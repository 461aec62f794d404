import { Plus, X } from 'lucide-preact';
import { useState } from 'preact/hooks';
import { Button } from '../../components/button.tsx';
import { Select } from '../../components/select.tsx';
import { type Input, type RuleField, text } from './rule-inputs.tsx';

type Settings = Record<string, unknown>;

const objectOf = (entries: [string, unknown][]) => (entries.length > 0 ? Object.fromEntries(entries) : undefined);

const withSetting = (settings: unknown, key: string, value: unknown) =>
  objectOf(Object.entries({ ...(settings as Settings), [key]: value }).filter(([, one]) => one !== undefined));

export function Fields({ of, value, onChange }: { of: RuleField[]; value: unknown; onChange(value?: Settings): void }) {
  return (
    <div class="pair">
      {of.map(({ key, name, help, wide, Input }) => (
        <div class={wide ? 'field wide' : 'field'} key={key}>
          <span>{name}</span>
          <Input
            label={name}
            value={(value as Settings | undefined)?.[key]}
            onChange={(own) => onChange(withSetting(value, key, own))}
          />
          {help && <small>{help}</small>}
        </div>
      ))}
    </div>
  );
}

/** An object whose settings are fields of their own. */
export function group(...fields: RuleField[]): Input {
  return ({ value, onChange }) => <Fields of={fields} value={value} onChange={onChange} />;
}

/** An object whose settings stand in one line. */
export function line(inputs: Record<string, Input>): Input {
  return ({ label, value, onChange }) => (
    <div class="joined">
      {Object.entries(inputs).map(([key, Input]) => (
        <Input
          key={key}
          label={`${label} ${key}`}
          value={(value as Settings | undefined)?.[key]}
          onChange={(own) => onChange(withSetting(value, key, own))}
        />
      ))}
    </div>
  );
}

/** A word, or for a choice that has an input, an object with that word as its only key. */
export function variant(...choices: [word: string, text: string, Detail?: Input][]): Input {
  return ({ label, value = '', onChange }) => {
    const [word, detail] = typeof value === 'string' ? [value] : Object.entries(value as Settings)[0]!;
    const detailOf = (chosen: string) => choices.find(([one]) => one === chosen)?.[2];
    const Detail = detailOf(word);
    return (
      <div class="joined">
        <Select
          label={label}
          value={word}
          options={choices.map(([one, name]) => [one, name])}
          onChange={(chosen) => onChange(detailOf(chosen) ? { [chosen]: '' } : chosen || undefined)}
        />
        {Detail && (
          <Detail label={`${label} ${word}`} value={detail} onChange={(own = '') => onChange({ [word]: own })} />
        )}
      </div>
    );
  };
}

/** An object whose keys the user chooses, a line for each. A new line starts with the value `first`. */
export function entries(keyName: string, Value: Input, first: unknown = ''): Input {
  const Key = text(keyName);
  return ({ label, value, onChange }) => {
    // Lines outlive their names, which are empty or alike while they are being typed.
    const [lines, setLines] = useState(() =>
      Object.entries((value ?? {}) as Settings).map(([name, own], id) => ({ id, name, own })),
    );
    const store = (all: typeof lines) => {
      setLines(all);
      onChange(
        objectOf(all.filter(({ name }) => name).map(({ name, own }) => [name, own ?? (own === null ? null : first)])),
      );
    };
    const change = (id: number, part: object) => store(lines.map((one) => (one.id === id ? { ...one, ...part } : one)));
    const add = () => store([...lines, { id: (lines.at(-1)?.id ?? 0) + 1, name: '', own: first }]);
    return (
      <div class="stack tight">
        {lines.map(({ id, name, own }, i) => (
          <div class="entry" key={id}>
            <Key label={`${label} ${i + 1} name`} value={name} onChange={(typed = '') => change(id, { name: typed })} />
            <Value label={`${label} ${i + 1}`} value={own} onChange={(given) => change(id, { own: given })} />
            <Button
              kind="quiet"
              icon={X}
              label={`Remove ${label} ${i + 1}`}
              onClick={() => store(lines.filter((one) => one.id !== id))}
            />
            {name && lines.findLastIndex((one) => one.name === name) > i && (
              <small class="clash">A later line has the same name, and counts instead.</small>
            )}
          </div>
        ))}
        <button type="button" class="link add" aria-label={`Add to ${label}`} onClick={add}>
          <Plus size={13} /> Add
        </button>
      </div>
    );
  };
}
