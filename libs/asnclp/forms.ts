import * as clauses from './clauses.ts';
import { type Clauses, MQ, STORAGE } from './clauses.ts';

export interface Form {
  own?: Clauses;
  /** For each pair of parentheses. */
  member?: Clauses;
  /** Why whatever else follows is passed over. Empty if that needs no saying. */
  rest?: string;
  note?: string;
  lacks?: string;
}

const NOT_NEEDED = { note: 'has no use here', rest: '' };
const CONTROL_TABLES = { own: clauses.IGNORED_CHANGES, rest: "concern only IBM MQ, Db2's storage and IBM's programs" };
const CHOOSING = { own: clauses.CHOICE, member: clauses.CHOICE };
const MAP_OF = { 'SUBTYPE U': null, 'USING? REPLQMAP|PUBQMAP <name>': { key: 'map' } };

/** Each statement, with what it does and what may follow it. */
export const FORMS = {
  'ASNCLP SESSION SET TO Q REPLICATION': ['nothing', {}],
  'ASNCLP SESSION SET TO SQL REPLICATION': [
    'nothing',
    { lacks: 'Only scripts for Q Replication and event publishing can be run.' },
  ],
  'SET SERVER {CAPTURE|TARGET|MULTIDIR|ALL}': ['setServer', { own: clauses.SERVER }],
  'SET SERVER {CAPTURE|TARGET|MULTIDIR|ALL} TO NULLS': ['unsetServer', {}],
  'SET CAPTURE|APPLY SCHEMA SOURCE|TARGET? <name>': ['setSchema', {}],
  'SET CAPTURE|APPLY SCHEMA SOURCE|TARGET? TO DEFAULT|NULLS': ['nothing', {}],
  'SET RUN SCRIPT {NOW|LATER}': [
    'setRun',
    { own: { 'STOP ON SQL ERROR ON|OFF': null, 'GENERATE SQL FOR EXISTING YES|NO': null } },
  ],
  'SET QMANAGER <name> FOR': ['nothing', { ...MQ, rest: '' }],
  'SET OUTPUT|LOG|TRACE': ['nothing', NOT_NEEDED],
  'SET PROFILE': ['nothing', { ...STORAGE, rest: '' }],
  'SET DROP TARGET NEVER': ['nothing', {}],
  'SET DROP TARGET ALWAYS': ['nothing', { lacks: 'Target tables always stay. Drop them yourself.' }],
  'SET DROP TARGET|CONTROL TABLES? TABLESPACE': ['nothing', { ...STORAGE, rest: '' }],
  'SHOW SET ENV': ['nothing', NOT_NEEDED],
  'LIST QSUB|PUBS|XML|REPLQMAP|APPLY|CAPTURE': ['nothing', { note: 'is left to `qrelay export`', rest: '' }],
  'VALIDATE WSMQ': ['nothing', { ...MQ, rest: '' }],
  'CREATE MQ SCRIPT': ['nothing', { ...MQ, own: clauses.MQ_SCRIPT }],
  QUIT: ['quit', {}],
  'CREATE CONTROL TABLES FOR {CAPTURE|APPLY} SERVER': ['createControlTables', CONTROL_TABLES],
  'CREATE CONTROL TABLES FOR NODE <number>': ['createControlTables', CONTROL_TABLES],
  'DROP CONTROL TABLES ON {CAPTURE|APPLY} SERVER': ['dropControlTables', {}],
  'DROP CONTROL TABLES ON NODE <number>': ['dropControlTables', {}],
  'CREATE REPLQMAP <name>': ['createMap', { own: clauses.REPLQMAP }],
  'ALTER REPLQMAP <name>': ['alterMap', { own: clauses.REPLQMAP }],
  'DROP REPLQMAP <name>': ['dropMap', { own: { '<list>': null } }],
  'CREATE PUBQMAP <name>': ['createMap', { own: clauses.PUBQMAP }],
  'ALTER PUBQMAP <name>': ['alterMap', { own: clauses.PUBQMAP }],
  'DROP PUBQMAP <name>': ['dropMap', {}],
  'CREATE QSUB': ['createTables', { own: MAP_OF, member: clauses.QSUB }],
  'CREATE XML? PUB': ['createTables', { own: MAP_OF, member: clauses.PUB }],
  'ALTER QSUB <name>': ['alterTable', { own: clauses.QSUB_OPTIONS }],
  'ALTER XML? PUB <name>': ['alterTable', { own: { ...clauses.PUB_OPTIONS, 'FOR <name>': { key: 'for' } } }],
  'DROP QSUB': ['dropTables', CHOOSING],
  'DROP XML? PUB': ['dropTables', CHOOSING],
  '{START|STOP} QSUB': ['setState', CHOOSING],
  '{START|STOP} XML? PUB': ['setState', CHOOSING],
  'LOAD {DONE} QSUB': ['setState', CHOOSING],
  'LOAD MULTIDIR REPL SCRIPT <name>': ['include', {}],
  'SET SUBGROUP <name>': ['setGroup', {}],
  'SET MULTIDIR SCHEMA <name>': ['addNode', {}],
  'SET BIDI|PEER NODE <number>': ['setNode', { own: clauses.SERVER }],
  'SET CONNECTION': ['setConnection', { own: clauses.CONNECTION }],
  'SET TABLES': ['setTables', { own: { '<list>': { key: 'tables', opens: true } } }],
  'SET REFERENCE TABLE USING SCHEMA <name> USES TABLE <name>': ['setReference', {}],
  'CREATE QSUB SUBTYPE {B|P}': ['createTwoWay', { own: clauses.TWO_WAY, member: clauses.NODE_TABLES }],
  'ALTER QSUB SUBTYPE {B|P}': ['alterTwoWay', { own: clauses.TWO_WAY, member: clauses.NODE_TABLES }],
  'DROP QSUB SUBTYPE {B|P}': ['dropTwoWay', { own: { 'FOR TABLES': null }, member: clauses.NODE_TABLES }],
  'DROP SUBTYPE {B|P} QSUBS|QSUB': ['dropTwoWay', {}],
  'DROP SUBGROUP': ['dropGroup', {}],
} as const satisfies Record<string, readonly [string, Form]>;

export type Kind = (typeof FORMS)[keyof typeof FORMS][0];
