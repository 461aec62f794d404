import { useState } from 'preact/hooks';
import { Fields } from './nested-inputs.tsx';
import { RULE_FIELDS, type Rule } from './rule-fields.ts';
import type { RuleField } from './rule-inputs.tsx';
import { RULE_SECTIONS } from './rule-sections.ts';

const isFor = (rule: Rule, { type }: RuleField) => type === undefined || type === rule.type;

function withoutOtherTypes(rule: Rule): Rule {
  const stray = RULE_SECTIONS.flatMap(({ fields }) => fields).filter((field) => !isFor(rule, field));
  return Object.fromEntries(Object.entries(rule).filter(([key]) => !stray.some((field) => field.key === key)));
}

export function RuleEditor({
  rule,
  readOnly,
  onChange,
}: {
  rule: Rule;
  readOnly?: boolean;
  onChange(rule: Rule): void;
}) {
  const [first] = useState(rule);
  const isUsed = ({ key }: RuleField) => first[key] !== undefined;
  const show = (fields: RuleField[]) => (
    <fieldset disabled={readOnly}>
      <Fields of={fields} value={rule} onChange={(changed = {}) => onChange(withoutOtherTypes(changed))} />
    </fieldset>
  );
  return (
    <>
      {show(RULE_FIELDS)}
      <div>
        {RULE_SECTIONS.map(({ title, about, fields }) => {
          const shown = fields.filter((field) => (readOnly ? isUsed(field) : isFor(rule, field)));
          return (
            shown.length > 0 && (
              <details class="section" key={title} open={fields.some(isUsed) || undefined}>
                <summary>
                  <b>{title}</b> <span>{about}</span>
                </summary>
                {show(shown)}
              </details>
            )
          );
        })}
      </div>
      {Object.entries(rule.sql ?? {}).map(([when, statement]) => (
        <div key={when}>
          SQL for each {when}
          <pre>{statement}</pre>
        </div>
      ))}
    </>
  );
}
