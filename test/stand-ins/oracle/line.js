// Messages between the driver and the stand-in: each a length, then a structured clone.
import { deserialize, serialize } from 'node:v8';

export function send(socket, message) {
  const body = serialize(message);
  const head = Buffer.alloc(4);
  head.writeUInt32BE(body.length);
  socket.write(Buffer.concat([head, body]));
}

/** Neither side sends again before it has an answer. */
export function onMessages(socket, receive) {
  let chunks = [];
  let received = 0;
  socket.on('data', (chunk) => {
    chunks.push(chunk);
    received += chunk.length;
    if (received < 4 || received < 4 + Buffer.concat(chunks.slice(0, 4), 4).readUInt32BE()) return;
    const message = deserialize(Buffer.concat(chunks).subarray(4));
    [chunks, received] = [[], 0];
    receive(message);
  });
}
