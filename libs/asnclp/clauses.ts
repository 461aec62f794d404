/** What a clause means: the key under which it is kept, a note that it is passed over, or what to do without it. */
export type Meaning = { key: string; opens?: boolean } | { note: string } | { lacks: string } | null;
export type Clauses = Record<string, Meaning>;

const key = (name: string) => ({ key: name });
const YES_NO = '{Y|N|YES|NO|ON|OFF}';

export const MQ = { note: 'concerns only IBM MQ' };
export const STORAGE = { note: "concerns only Db2's storage and utilities" };
const TUNING = { note: "tunes only IBM's programs" };
const DESCRIPTION = { 'DESC <name>': { note: 'is not kept' } };

export const SERVER: Clauses = {
  'DB|DBALIAS <name>': key('database'),
  'DBNAME <name>': key('location'),
  'ID <name>': key('id'),
  'PASSWORD <name>': key('password'),
  'SCHEMA <name>': key('schema'),
  'TO|SERVER': null,
  'CONFIG SERVER <name>': key('database'),
  'FILE <name>': { note: 'is not read, since qrelay.yaml has the URLs' },
  'NONIBM SERVER <name>': { lacks: 'Put that database under `databases:`, and name it here.' },
};

export const MQ_SCRIPT: Clauses = {
  'RUN NOW': null,
  'CONFIG TYPE {U|B|P|E|C}': null,
  'MQSERVER|MQPORT <number>': null,
  'NAME|MQHOST|QMANAGER|QNAME_QUAL <name>': null,
};

const QUEUE: Clauses = {
  ...DESCRIPTION,
  USING: null,
  'SENDQ <name>': key('sendq'),
  'HEARTBEAT INTERVAL <number>': key('heartbeat'),
  'MAX MESSAGE SIZE <number>': key('messageSize'),
  'ERROR ACTION {S|Q|I}': { note: 'is not needed, since capture waits for a queue that fails' },
};

export const REPLQMAP: Clauses = {
  ...QUEUE,
  'RECVQ <name>': key('recvq'),
  'ADMINQ <name>': MQ,
  'NUM APPLY AGENTS <number>': key('agents'),
  'MAXAGENTS CORRELID <number>': TUNING,
  'MEMORY LIMIT <number>': TUNING,
  'PARALLEL SENDQS <name>': MQ,
  '<list>': key('nodes'),
};

export const PUBQMAP: Clauses = {
  ...QUEUE,
  'MESSAGE FORMAT {XML|DELIMITED}': key('format'),
  'MESSAGE CONTENT TYPE {T|R}': key('content'),
  'MESSAGE CODEPAGE 1208': null,
  'MESSAGE CODEPAGE <number>': { lacks: 'Messages are in UTF-8, which is code page 1208.' },
  'HEADER {NONE|MQRFH2}': MQ,
  'ON CODEPAGE ERROR SEND {NO|RAW} DATA': { note: 'is not needed, since messages are in UTF-8' },
  'COLUMN DELIMITER <name>': key('column'),
  'STRING DELIMITER <name>': key('string'),
  'RECORD DELIMITER <name>': key('record'),
  'DECIMAL POINT <name>': key('decimal'),
};

export const IGNORED_CHANGES: Clauses = Object.fromEntries(
  ['TRIGGERS', 'CASCADE DELETES', 'SET NULL'].flatMap((what): [string, Meaning][] => [
    [`IGNORE ${what} Y|YES?`, { lacks: 'Such changes are replicated like any other. Remove the clause.' }],
    [`IGNORE ${what} N|NO`, null],
  ]),
);

const TABLES: Clauses = {
  'SRC? OWNER LIKE <name>': key('ownerLike'),
  'SRC? NAME LIKE <name>': key('nameLike'),
  'SRC ALL': key('all'),
};

const SOURCE_OPTIONS: Clauses = {
  ...DESCRIPTION,
  ...IGNORED_CHANGES,
  'USING? OPTIONS': null,
  'SEARCH CONDITION <name>': key('where'),
  'CHANGE CONDITION <name>': key('changeWhere'),
  [`ALL CHANGED ROWS ${YES_NO}`]: key('allChangedRows'),
  [`SUPPRESS DELETES ${YES_NO}`]: key('suppressDeletes'),
  'HAS LOAD PHASE {I|E|N}': key('load'),
  [`REPLICATE ADD COLUMN ${YES_NO}`]: key('addColumns'),
  [`START AUTOMATICALLY ${YES_NO}`]: key('starts'),
  'TRGCOLS|COLS ALL': key('allColumns'),
  'TRGCOLS|COLS INCLUDE <list>': key('columns'),
  'TRGCOLS|COLS EXCLUDE <list>': key('excludeColumns'),
};

const SUBSCRIPTION_OPTIONS: Clauses = {
  ...SOURCE_OPTIONS,
  'CAPTURE_LOAD {W|R}': STORAGE,
  'LOAD TYPE {0|1|2|3|4|5|6}': STORAGE,
  'SPILL_MODELQ <name>': MQ,
  'CONFLICT RULE {K|C|A|V}': key('conflictRule'),
  'CONFLICT ACTION {I|F|D|S|Q}': key('conflictAction'),
  'ERROR ACTION {D|S|Q}': key('errorAction'),
  'ERROR ACTION B': { lacks: 'Use D, which keeps the later changes until the subscription is started.' },
  'OKSQLSTATES <name>': key('okSqlStates'),
};

export const QSUB_OPTIONS: Clauses = {
  ...SUBSCRIPTION_OPTIONS,
  'USING? REPLQMAP <name>': key('map'),
  'EXIST? TARGET': null,
  'EXIST? TARGET NAME <name>': key('target'),
  'TABLE OWNER <name>': key('targetOwner'),
  'TABLE NAME <name>': key('targetName'),
  'TABLE NAME PREFIX <name>': key('prefix'),
  'TABLE NAME SUFFIX <name>': key('suffix'),
  'SUFFIX <name>': key('suffix'),
  'TABLE OWNER|NAME SAME AS SOURCE': null,
  'IN NAMING? PREFIX? <name>': STORAGE,
  'IN DB <name> <name>?': STORAGE,
  'CREATE USING PROFILE <name>': STORAGE,
  'ZOS INDEX CREATE USING PROFILE <name>': STORAGE,
  'TYPE {USERTABLE|STOREDPROC|CCD}': key('type'),
  'TYPE NICKNAME': { lacks: 'Put that database under `databases:`, and make it the target.' },
  FEDERATED: { lacks: 'Put that database under `databases:`, and make it the target.' },
  [`CONDENSED ${YES_NO}?`]: key('condensed'),
  [`COMPLETE ${YES_NO}?`]: key('complete'),
  'WITH UOW COLS': { lacks: 'Remove it, and write each such column as an EXPRESSION.' },
  'BEFORE IMAGE COLUMNS': key('beforeImages'),
  'BEFORE IMAGE COLUMNS PREFIX <name>': key('beforeImages'),
  // It may follow BEFORE IMAGE COLUMNS.
  ALL: null,
  'INCLUDE <list>': {
    lacks: 'Before images are kept for all columns or none. To choose columns, write TRGCOLS INCLUDE.',
  },
  'TRGCOLS? EXPRESSION <list>': key('derive'),
  'KEYS <list>': key('key'),
};

export const QSUB: Clauses = { ...QSUB_OPTIONS, ...TABLES, 'SUBNAME <name>': key('name') };

export const PUB_OPTIONS: Clauses = {
  ...SOURCE_OPTIONS,
  'USING? PUBQMAP <name>': key('map'),
  [`BEFORE VALUES ${YES_NO}`]: key('beforeValues'),
  'BEFORE VALUES INCLUDE <list>': { lacks: 'Old values are sent for all columns or none. Use BEFORE VALUES Y.' },
  [`CHANGED COLS ONLY ${YES_NO}`]: key('changedColumnsOnly'),
  'ISKEY <list>': { lacks: "Messages use the table's own key. Remove the clause." },
  'TOPIC <name>': MQ,
};

export const PUB: Clauses = { ...PUB_OPTIONS, ...TABLES, ALL: key('all'), 'PUBNAME <name>': key('name') };

export const TWO_WAY: Clauses = {
  ...SUBSCRIPTION_OPTIONS,
  'SOURCE|TARGET': null,
  'FROM NODE <name>': { key: 'node', opens: true },
  'FOR TABLES': null,
  'INCLUDE HISTORY': { lacks: 'Subscribe to the history table as to any other.' },
};

export const NODE_TABLES: Clauses = {
  ...SOURCE_OPTIONS,
  ...TABLES,
  ALL: key('all'),
  'NODE <number>': key('node'),
  'TARGET EXISTS VALIDATE NO': null,
};

/** Which subscriptions or publications a statement is about. */
export const CHOICE: Clauses = {
  'FOR? SUBNAME|PUBNAME <name>': key('name'),
  'FOR? SUBNAME|PUBNAME LIKE <name>': key('like'),
  ALL: key('all'),
  'USING? REPLQMAP|PUBQMAP <name>': key('map'),
  'CAP|APP SERVER OPTIONS': null,
};

export const CONNECTION: Clauses = {
  'SUBNAME <name>': { note: 'is not kept, since both directions share a name' },
  'SOURCE <name>': key('source'),
  'TARGET <name>': key('target'),
  'REPLQMAP <name>': key('map'),
};
