import { X } from 'lucide-preact';
import { useEffect, useState } from 'preact/hooks';
import { Button } from './button.tsx';
import { Notice } from './notice.tsx';

const SHOWN_MS = 6000;
const MOST_SHOWN = 3;

interface Toast {
  tone: 'info' | 'bad';
  text: string;
}

let show: (toast: Toast) => void = () => {};

/** A failure stays until it is closed. */
export const toast = (tone: Toast['tone'], text: string) => show({ tone, text });

export function Toasts() {
  const [toasts, setToasts] = useState<Toast[]>([]);
  const close = (toast: Toast) => setToasts((all) => all.filter((other) => other !== toast));
  useEffect(() => {
    show = (toast) => {
      setToasts((all) => [...all, toast].slice(-MOST_SHOWN));
      if (toast.tone !== 'bad') setTimeout(() => close(toast), SHOWN_MS);
    };
  }, []);
  return (
    <div class="toasts" aria-live="polite">
      {toasts.map((toast) => (
        <div class="toast" key={toast}>
          <Notice {...toast} />
          <Button kind="quiet" icon={X} label="Close the message" onClick={() => close(toast)} />
        </div>
      ))}
    </div>
  );
}
