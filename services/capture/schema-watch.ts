import { MARKERS } from '../../libs/engines/markers.ts';
import { pause, type Scope } from '../../libs/runtime/scope.ts';
import { Wakeup } from '../../libs/runtime/wakeup.ts';
import type { SourceContext } from './context.ts';
import type { Lane } from './lane.ts';
import { subscribeNewTables } from './new-tables.ts';
import type { SourceCatalog } from './source-catalog.ts';

const LOOK_MS = 2000;
/** A look at thousands of tables takes a while, so the pause after it is this many times as long. */
const IDLE_SHARE = 50;

/** Looks at the catalog now and then, since DDL that no row follows leaves no trace in some logs. */
export class SchemaWatch {
  private readonly wakeup: Wakeup;
  private isLookWanted = true;
  private isMarkerWanted = false;

  constructor(
    private readonly scope: Scope,
    private readonly context: SourceContext,
    private readonly lanes: () => Lane[],
  ) {
    this.wakeup = new Wakeup(scope.signal);
  }

  readonly wantLook = (): void => {
    this.isLookWanted = true;
    this.wakeup.notify();
  };

  readonly wantMarker = (): void => {
    this.isMarkerWanted = true;
    this.wakeup.notify();
  };

  async run(catalog: SourceCatalog): Promise<void> {
    let adding: Promise<void> | undefined;
    for (let dueAt = 0; ; ) {
      if (this.isMarkerWanted) {
        this.isMarkerWanted = false;
        await catalog.control.session.source.emitMarker(catalog.reader, MARKERS.schema);
      } else if (this.isLookWanted || Date.now() >= dueAt) {
        this.isLookWanted = false;
        const startedAt = Date.now();
        const lanes = await this.look(catalog);
        const tookMs = Date.now() - startedAt;
        dueAt = Date.now() + Math.max(LOOK_MS, IDLE_SHARE * tookMs);
        // It may have to wait for a lock, and the tables that are followed must not wait with it.
        if (!adding) {
          adding = subscribeNewTables(this.scope.signal, this.context, catalog, lanes).then(() => {
            adding = undefined;
          });
          this.scope.spawn(adding);
        }
        if (!this.isMarkerWanted) await pause(tookMs, this.scope.signal);
      } else await this.wakeup.wait(dueAt - Date.now());
    }
  }

  /** Returns the lanes on which a table that looks new cannot be one that was renamed. */
  private async look(catalog: SourceCatalog): Promise<Lane[]> {
    const lanes = this.lanes().filter(({ definition, scope }) => !definition.publication && !scope.signal.aborted);
    const followers = lanes.flatMap((lane) => [...lane.followers.values()]);
    const sightings = followers.length > 0 ? await catalog.look(followers.map(({ followed }) => followed)) : [];
    for (const [i, follower] of followers.entries()) follower.see(sightings[i]!);
    for (const lane of lanes) lane.onLooked();
    return lanes.filter((lane) => [...lane.followers.values()].every(({ keepsName }) => keepsName));
  }
}
