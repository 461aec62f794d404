import { db2, db2StandIn } from './db2.ts';
import type { Driver } from './driver.ts';
import { mariadb, mysql } from './mariadb.ts';
import { postgres } from './postgres.ts';

export const drivers: Driver[] = [postgres, mariadb, mysql, db2StandIn, db2];
