import { ChevronLeft, ChevronRight } from 'lucide-preact';
import type { Pages } from '../data/use-pages.ts';
import { Button } from './button.tsx';

export function Pager({ number, previous, next }: Pages) {
  if (!previous && !next) return null;
  return (
    <footer class="card-foot">
      <span class="muted">Page {number}</span>
      <div class="row">
        <Button icon={ChevronLeft} disabled={!previous} onClick={() => previous?.()}>
          Previous
        </Button>
        <Button icon={ChevronRight} disabled={!next} onClick={() => next?.()}>
          Next
        </Button>
      </div>
    </footer>
  );
}
