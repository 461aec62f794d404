import { Monitor, Moon, Sun } from 'lucide-preact';
import { useState } from 'preact/hooks';
import { Button } from '../components/button.tsx';
import { useKeys } from '../data/use-keys.ts';
import { applyTheme, storedTheme, THEMES } from './theme.ts';

const ICONS = { system: Monitor, light: Sun, dark: Moon };

export function ThemeButton() {
  const [theme, setTheme] = useState(storedTheme);
  const cycle = () => {
    const next = THEMES[(THEMES.indexOf(theme) + 1) % THEMES.length]!;
    applyTheme(next);
    setTheme(next);
  };
  useKeys({ t: cycle });
  return <Button kind="quiet" icon={ICONS[theme]} label={`Theme: ${theme}`} onClick={cycle} />;
}
