/** The letter case that an engine gives to a name written without quotes. */
export type NameCase = 'lower' | 'upper' | 'kept';

export function inCase(name: string, nameCase: NameCase): string {
  return nameCase === 'kept' ? name : nameCase === 'lower' ? name.toLowerCase() : name.toUpperCase();
}

/** A name that needs no quotes at the source is written so that it needs none at the target. Any other is kept. */
export function foldName(name: string, from: NameCase, to: NameCase): string {
  if (from === to || name !== inCase(name, from) || !/^[a-z_][\w$]*$/i.test(name)) return name;
  return inCase(name, to === 'kept' && from === 'upper' ? 'lower' : to);
}

/** The one with that name or, failing that, the only one whose name differs in letter case alone. */
export function findByName<Named extends { name: string }>(all: Named[], name: string): Named | undefined {
  const exact = all.find((one) => one.name === name);
  if (exact) return exact;
  const alike = all.filter((one) => one.name.toLowerCase() === name.toLowerCase());
  return alike.length === 1 ? alike[0] : undefined;
}

export const sameSet = (a: string[], b: string[]) => a.length === b.length && a.every((one) => b.includes(one));

export function freeName(wanted: string, isTaken: (name: string) => boolean, separator = '_'): string {
  let name = wanted;
  for (let attempt = 2; isTaken(name); attempt++) name = `${wanted}${separator}${attempt}`;
  return name;
}
