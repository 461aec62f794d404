import { Info, Unplug } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { isRefusal } from '../data/api.ts';
import type { Resource } from '../data/use-resource.ts';
import { Advice } from './advice.tsx';
import { Button } from './button.tsx';
import { Empty } from './empty.tsx';
import { Notice } from './notice.tsx';

/** Shows a resource's data, or that it is coming, or why it is not. Old data is never passed off as new. */
export function Loaded<T>({ from, children }: { from: Resource<T>; children(data: T): ComponentChildren }) {
  const { data, error, reload } = from;
  if (data !== undefined) {
    return (
      <>
        <Notice tone="bad" text={error && `This is out of date. ${error.message}`} />
        {children(data)}
      </>
    );
  }
  if (!error) return <div class="skeleton" role="status" aria-label="Loading" />;
  const look = isRefusal(error)
    ? { icon: Info, title: 'Not available as things stand' }
    : { icon: Unplug, title: 'This could not be read', tone: 'bad' as const };
  return (
    <Empty {...look} action={<Button onClick={reload}>Try again</Button>}>
      <Advice text={error.message} />
    </Empty>
  );
}
