import { plural } from '../data/format.ts';
import { useInstallation } from '../data/installation.ts';

export function Health() {
  const { data, error } = useInstallation().status;
  if (error) return <span class="badge bad">Offline</span>;
  if (!data) return null;
  return (
    <a href="/" class={`badge ${data.healthy ? 'good' : 'warn'}`}>
      {data.healthy ? 'Healthy' : plural(data.problems.length, 'issue')}
    </a>
  );
}
