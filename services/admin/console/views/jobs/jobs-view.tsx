import { MapPage } from '../../components/map-page.tsx';
import { useQuery } from '../../data/use-query.ts';
import { JobDetail } from './job-detail.tsx';
import { JobList } from './job-list.tsx';
import { NewDiff } from './new-diff.tsx';

export function JobsView() {
  const [{ id }, setQuery] = useQuery();
  const open = (id?: string) => setQuery({ id });
  return (
    <MapPage
      title="Diffs and jobs"
      about="Compare the two sides while they change, and follow loads and repairs."
      actions={({ name }) => <NewDiff map={name} onStarted={open} />}
    >
      {({ name }) => (id ? <JobDetail key={id} id={id} onOpen={open} /> : <JobList map={name} onOpen={open} />)}
    </MapPage>
  );
}
