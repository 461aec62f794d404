import type { Driver } from './driver.ts';
import { mariadb, mysql } from './mariadb.ts';
import { postgres } from './postgres.ts';

export const drivers: Driver[] = [postgres, mariadb, mysql];
