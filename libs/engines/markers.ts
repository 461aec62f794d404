/** The texts of the markers that qrelay commits to a source's log. Any role may forge one, so none carries authority. */
export const MARKERS = {
  /** The control tables have changed. */
  definitions: 'definitions',
  /** Goes to every queue. */
  wait: 'wait',
  /** Goes to the queues that have been idle. */
  heartbeat: 'heartbeat',
  /** A place for what the catalog has said of a table. */
  schema: 'schema',
  /** Followed by the id of a row in the signal table. */
  signal: 'signal ',
  /** Followed by the nodes that the next rows of its transaction have come through, with commas between them. */
  visited: 'visited ',
} as const;
