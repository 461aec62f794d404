import { RULE_FIELDS, type Rule } from './rule-fields.ts';

export function RuleEditor({
  rule,
  readOnly,
  onChange,
}: {
  rule: Rule;
  readOnly?: boolean;
  onChange(rule: Rule): void;
}) {
  return (
    <fieldset class="pair" disabled={readOnly}>
      {RULE_FIELDS.map(({ key, name, help, Input }) => (
        <div class="field" key={key}>
          <span>{name}</span>
          <Input label={name} value={rule[key]} onChange={(value) => onChange({ ...rule, [key]: value })} />
          <small>{help}</small>
        </div>
      ))}
    </fieldset>
  );
}
