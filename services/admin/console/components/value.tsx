import { useState } from 'preact/hooks';
import { count } from '../data/format.ts';

const SHOWN_CHARACTERS = 400;
/** Controls, marks that turn the writing direction, and blanks at either end: all would hide a difference. */
const UNSEEN = /((?![\n\u200d])[\p{Cc}\p{Cf}]|^ | $)/u;

const reveal = (character: string) => (character === ' ' ? '␣' : `\\u{${character.codePointAt(0)!.toString(16)}}`);

/** A column's value, only ever as text. NULL, empty and not sent look different from each other and from any text. */
export function Value({ of }: { of: string | null | undefined }) {
  const [whole, setWhole] = useState(false);
  if (!of) return <span class="no-value">{of === undefined ? 'not sent' : of === null ? 'NULL' : 'empty'}</span>;
  const shown = whole ? of : of.slice(0, SHOWN_CHARACTERS);
  return (
    <span class="value">
      {shown.split(UNSEEN).map((part, i) =>
        i % 2 === 0 ? (
          part
        ) : (
          <span key={i} class="no-value">
            {reveal(part)}
          </span>
        ),
      )}
      {shown !== of && (
        <button type="button" class="link" onClick={() => setWhole(true)}>
          … all {count(of.length)} characters
        </button>
      )}
    </span>
  );
}
