/** Text from the server, with the commands in it set apart. */
export function Advice({ text }: { text: string }) {
  const parts = text.split(/`([^`]+)`|(?<=: )(qrelay [^;\n]+?)(?= ;|$)/m);
  return (
    <span class="advice">{parts.map((part, i) => (i % 3 === 0 || !part ? part : <code key={part}>{part}</code>))}</span>
  );
}
