/** A cell is text, NULL, or not sent. */
export type Cell = string | null | undefined;

/** Writes a row image by the letter of docs/message-format.md, with no help from the code under test. */
export function image(role: 'K' | 'O' | 'N', cells: Cell[]): Buffer {
  const cell = (value: Cell) => {
    if (typeof value !== 'string') return Buffer.from(value === null ? 'n' : 'u');
    const length = Buffer.alloc(4);
    length.writeUInt32BE(Buffer.byteLength(value));
    return Buffer.concat([Buffer.from('t'), length, Buffer.from(value)]);
  };
  return Buffer.concat([Buffer.from(role), Buffer.from([cells.length >> 8, cells.length & 255]), ...cells.map(cell)]);
}
