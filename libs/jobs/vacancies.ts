import type { QueueMapConfig } from '../config/config.ts';
import type { Control } from '../control/control.ts';
import type { Database } from '../engines/engine.ts';
import { firstChunk } from './chunks.ts';
import { type Job, LEAD, seatLease } from './job.ts';

export interface Vacancy {
  job: Job;
  seat: number;
}

/** The seats that have work and nobody in them, oldest job first. This is all that a queue of jobs need ever hold. */
export async function findVacancies(control: Control<Database>, map: QueueMapConfig, open: Job[]): Promise<Vacancy[]> {
  const vacancies: Vacancy[] = [];
  for (const job of [...open].reverse()) {
    const { id, invitation } = job;
    const wantsHelp =
      invitation && (await firstChunk(control, { job_id: id, batch_no: invitation.batch, state: 'waiting' }));
    for (let seat = LEAD; seat < (wantsHelp ? map.agents : 1); seat++) {
      if (!(await control.session.isLeased(seatLease(id, seat)))) vacancies.push({ job, seat });
    }
  }
  return vacancies;
}
