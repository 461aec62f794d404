import { fault } from '../engine.ts';

export function quote(name: string): string {
  // Oracle has no way to escape either.
  if (/["\0]/.test(name)) throw fault('42602', `Oracle cannot have the name ${name}, which holds a double quote`);
  return `"${name}"`;
}
