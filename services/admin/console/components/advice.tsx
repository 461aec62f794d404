/** A line of an expression, and under it a caret at the mistake. */
const POINTER = /\n( {2}.*\n +\^)(?:\n+ *|$)/;
const COMMAND = /`([^`]+)`|(?<=: )(qrelay [^;\n]+?)(?= ;|$)/m;

const withCommands = (text: string) =>
  text.split(COMMAND).map((part, i) => (i % 3 === 0 || !part ? part : <code key={part}>{part}</code>));

/** Text from the server, with the commands and expressions in it set apart. */
export function Advice({ text }: { text: string }) {
  return (
    <div class="advice">
      {text.split(POINTER).map((part, i) => (i % 2 === 0 ? withCommands(part) : <pre key={i}>{part}</pre>))}
    </div>
  );
}
