import { db2, db2StandIn } from './db2.ts';
import type { Driver } from './driver.ts';
import { mariadb, mysql } from './mariadb.ts';
import { oracle, oracleStandIn } from './oracle.ts';
import { postgres } from './postgres.ts';

export const drivers: Driver[] = [postgres, mariadb, mysql, oracleStandIn, oracle, db2StandIn, db2];
