import { useLayoutEffect } from 'preact/hooks';

/** Single-key shortcuts, which keep out of the way of typing and of dialogs. */
export function useKeys(actions: Record<string, () => void>): void {
  useLayoutEffect(() => {
    const listener = (event: KeyboardEvent) => {
      const isTyping = (event.target as Element).matches('input:not([type=checkbox]), select, textarea');
      if (isTyping || event.ctrlKey || event.metaKey || event.altKey || document.querySelector('dialog[open]')) return;
      const action = actions[event.key];
      if (action) event.preventDefault();
      action?.();
    };
    document.addEventListener('keydown', listener);
    return () => document.removeEventListener('keydown', listener);
  }, [actions]);
}
