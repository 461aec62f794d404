/** With no total, it only shows that work goes on. A total that is an estimate never fills it. */
export function Progress({ done, total, label }: { done: number; total: number; label: string }) {
  return <progress aria-label={label} max={1} {...(total > 0 && { value: Math.min(0.99, done / total) })} />;
}
