import { useChosenMap, useInstallation } from '../data/installation.ts';
import { useQuery } from '../data/use-query.ts';
import { Select } from './select.tsx';

export function MapPicker() {
  const { queueMaps } = useInstallation().topology;
  const chosen = useChosenMap();
  const [, setQuery] = useQuery();
  if (queueMaps.length < 2) return null;
  return (
    <Select
      label="Queue map"
      value={chosen?.name}
      options={queueMaps.map(({ name }) => [name, name])}
      onChange={(map) => setQuery({ map, subscription: undefined, id: undefined })}
    />
  );
}
