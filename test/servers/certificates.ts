import { execFileSync } from 'node:child_process';
import { chmodSync, chownSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { temporaryFolder, unprivileged } from './runner.ts';

/**
 * Makes NAME.crt and NAME.key in a new folder that the test servers can read. `ca` signs `server` (for the name localhost
 * only) and `client` (for the user qrelay). `other-ca` signs `other-client`. `client-locked.key` has the passphrase "open".
 */
export function makeCertificates(): string {
  const folder = temporaryFolder();
  const openssl = (command: string) => execFileSync('openssl', command.split(' '), { cwd: folder, stdio: 'pipe' });
  const newKey = (name: string, commonName: string) =>
    `-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ${name}.key -subj /CN=${commonName}`;
  for (const name of ['ca', 'other-ca']) openssl(`req -x509 -days 2 ${newKey(name, name)} -out ${name}.crt`);
  for (const [name, commonName, authority] of [
    ['server', 'localhost', 'ca'],
    ['client', 'qrelay', 'ca'],
    ['other-client', 'qrelay', 'other-ca'],
  ]) {
    const extensions = `-addext basicConstraints=CA:false -addext subjectAltName=DNS:${commonName}`;
    openssl(
      `req -x509 -days 2 ${newKey(name, commonName)} ${extensions} -CA ${authority}.crt -CAkey ${authority}.key -out ${name}.crt`,
    );
  }
  openssl('pkey -in client.key -aes256 -passout pass:open -out client-locked.key');
  for (const file of readdirSync(folder).map((name) => join(folder, name))) {
    chmodSync(file, 0o600);
    if (unprivileged.uid) chownSync(file, unprivileged.uid, unprivileged.gid);
  }
  return folder;
}
