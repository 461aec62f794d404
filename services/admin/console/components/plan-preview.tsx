import type { PlanOutcome } from '../../schemas/common.ts';
import { Notice } from './notice.tsx';

export function PlanPreview({ preview, error }: { preview?: PlanOutcome; error?: Error }) {
  if (error) return <Notice tone="bad" text={error.message} />;
  if (!preview) return <div class="skeleton" role="status" aria-label="Checking" />;
  const { steps, notices } = preview;
  return (
    <>
      {notices.map((notice) => (
        <Notice key={notice} tone="warn" text={notice} />
      ))}
      {steps.length === 0 && <p class="muted">Nothing would change.</p>}
      <ol class="steps">
        {steps.map(({ place, summary, sql }) => (
          <li key={`${place} ${summary}`}>
            <span class="tag">{place}</span>
            <div>
              {summary}
              {sql.length > 0 && (
                <details>
                  <summary>SQL</summary>
                  <pre>{sql.map((statement) => `${statement};`).join('\n')}</pre>
                </details>
              )}
            </div>
          </li>
        ))}
      </ol>
    </>
  );
}
