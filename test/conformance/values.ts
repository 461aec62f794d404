/** Evens out how engines print one value, by the type that it had at its source. */
export function evenOut(value: string | null, type = ''): string | null {
  if (value === null) return null;
  if (/^(real|float|binary_float)$/i.test(type)) return String(Math.fround(Number(value)));
  if (/^(double|binary_double)/i.test(type)) return String(Number(value));
  if (/^bool/i.test(type)) return /^(t|true|1)$/i.test(value) ? '1' : '0';
  if (/^year/i.test(type)) return String(Number(value));
  if (!/^(num|dec|date|time|.*int(eger)?\b(?!\[))/i.test(type)) return value;
  return value
    .replace(/\+00$/, '')
    .replace(/(\.\d*?)0*$/, '$1')
    .replace(/\.$| 00:00:00\.?$/, '')
    .replace(/^(-?)\./, '$10.');
}
