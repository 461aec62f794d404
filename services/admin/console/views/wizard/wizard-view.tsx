import { MapPage } from '../../components/map-page.tsx';
import { Wizard } from './wizard.tsx';

export function WizardView() {
  return (
    <MapPage title="Add tables" about="Subscribe more of the source's tables. Nothing changes before the last step.">
      {(map) => <Wizard map={map} />}
    </MapPage>
  );
}
