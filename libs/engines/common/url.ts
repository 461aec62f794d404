import { UsageError } from '../../model/errors.ts';

/** A URL's parts, with their escapes undone. `form` is a sentence that says how to write one. */
export function decodeUrl(url: string, form: string) {
  try {
    const { hostname, port, searchParams, pathname, username, password } = new URL(url);
    const decode = decodeURIComponent;
    return {
      hostname,
      port,
      searchParams,
      database: decode(pathname.slice(1)),
      username: decode(username),
      password: decode(password),
    };
  } catch {
    // The error would quote the password.
    throw new UsageError(
      `A ${url.split(':')[0]}:// URL is malformed.`,
      `${form} Percent-encode signs in the password.`,
    );
  }
}
