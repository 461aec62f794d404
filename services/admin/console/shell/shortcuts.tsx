import { Keyboard } from 'lucide-preact';
import { useState } from 'preact/hooks';
import { Button } from '../components/button.tsx';
import { Dialog } from '../components/dialog.tsx';
import { useKeys } from '../data/use-keys.ts';

const SHORTCUTS = [
  ['1 – 9', 'Go to a view, in the order of the menu'],
  ['/', 'Search the tables'],
  ['j', 'Open the next exception'],
  ['k', 'Open the one before'],
  ['Esc', 'Close what is open'],
  ['t', 'Change the theme'],
  ['?', 'Show this list'],
];

export function Shortcuts() {
  const [open, setOpen] = useState(false);
  useKeys({ '?': () => setOpen(true) });
  return (
    <>
      <Button kind="quiet" icon={Keyboard} label="Keyboard shortcuts" onClick={() => setOpen(true)} />
      {open && (
        <Dialog title="Keyboard shortcuts" onClose={() => setOpen(false)}>
          {SHORTCUTS.map(([keys, effect]) => (
            <div class="row spread" key={keys}>
              {effect}
              <kbd>{keys}</kbd>
            </div>
          ))}
        </Dialog>
      )}
    </>
  );
}
