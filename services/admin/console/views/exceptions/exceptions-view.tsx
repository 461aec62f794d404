import { MapPage } from '../../components/map-page.tsx';
import { ExceptionBrowser } from './exception-browser.tsx';

export function ExceptionsView() {
  return (
    <MapPage title="Exceptions" about="Changes that could not be applied as they were sent.">
      {({ name }) => <ExceptionBrowser map={name} />}
    </MapPage>
  );
}
