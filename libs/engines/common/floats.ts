/** The shortest text that reads back as the same float of that many bytes, laid out as PostgreSQL does it. */
export function floatText(value: number, size = 8): string {
  if (Object.is(value, -0)) return '-0';
  if (!Number.isFinite(value)) return String(value);
  let short = value;
  for (let digits = 1; size === 4 && digits <= 9; digits++) {
    short = Number(Math.fround(value).toPrecision(digits));
    if (Math.fround(short) === Math.fround(value)) break;
  }
  const [mantissa, power] = short.toExponential().split('e') as [string, string];
  if (Number(power) >= -4 && Number(power) < (size === 4 ? 6 : 15)) return String(short);
  return `${mantissa}e${power[0]}${power.slice(1).padStart(2, '0')}`;
}
