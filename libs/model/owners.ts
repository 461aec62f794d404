/** Marks the definitions that the configuration file owns. */
export const FILE_OWNER = 'file';

/** Who owns a queue map, a publication or a rule of the configuration. Only a script's carry a mark. */
export const definerOf = (definition: object) =>
  'definedBy' in definition ? String(definition.definedBy) : FILE_OWNER;

/** Marks the definitions that ASNCLP scripts own. */
export const SCRIPT_OWNER = 'asnclp';

export const CONSOLE_OWNER = 'console';

/** Its rule is part of the configuration, and not only in the control tables. */
export const isConfigured = ({ definedBy }: { definedBy: string }) =>
  definedBy === FILE_OWNER || definedBy === SCRIPT_OWNER;
