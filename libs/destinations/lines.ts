import { XML_DECLARATION } from '../events/xml.ts';
import type { OutgoingMessage } from '../transport/transport.ts';

const NEWLINE = Buffer.from('\n');

/** A message as it stands among others in a file or a pipe. Delimited records bring their own ending. */
export function asLine({ body, contentType }: OutgoingMessage, insideXmlDocument = false): Buffer[] {
  return contentType === 'text/csv'
    ? [body]
    : [insideXmlDocument ? body.subarray(XML_DECLARATION.length) : body, NEWLINE];
}
