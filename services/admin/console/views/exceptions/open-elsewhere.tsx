import { Notice } from '../../components/notice.tsx';
import { withQuery } from '../../data/api.ts';
import { openExceptions } from '../../data/format.ts';
import { useInstallation } from '../../data/installation.ts';

/** The view shows one queue map, whose empty list must not pass for that of all. */
export function OpenElsewhere({ map }: { map: string }) {
  const others = useInstallation().status.data?.queueMaps.filter((one) => one.name !== map && one.openExceptions);
  return (
    <>
      {others?.map((other) => (
        <Notice key={other.name} tone="warn" text={`${other.name} has open exceptions (${openExceptions([other])}).`}>
          <a class="link" href={withQuery('/exceptions', { map: other.name })}>
            Show them
          </a>
        </Notice>
      ))}
    </>
  );
}
