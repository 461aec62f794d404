/** `*` stands for a name of the user's, or for an item of a list. */
const SECRETS = [
  'broker',
  'redis',
  'maskKey',
  'databases.*',
  'databases.*.url',
  'publications.*.kafka',
  'alerts.email.smtp',
  'alerts.webhook',
  'alerts.webhook.*',
  'alerts.webhook.*.url',
  'alerts.webhook.*.token',
  'admin.users.*.token',
  'admin.users.*.password',
].map((place) => place.split('.'));

/** Whether text at this place is a URL or another secret. Only the process that uses one fills in its variables. */
export function isSecretAt(path: string[]): boolean {
  return SECRETS.some(
    (place) => place.length === path.length && place.every((key, i) => key === '*' || key === path[i]),
  );
}
