import type { NewException } from '../../libs/control/exceptions.ts';
import { DELETE, INSERT, OPERATION_NAMES, type Operation, TRUNCATE, UPDATE } from '../../libs/model/change.ts';
import type { Shape } from '../../libs/model/shape.ts';
import type { ChangeRecord } from '../../libs/wire/record-reader.ts';
import type { Outcome } from './protocol.ts';

const OPERATIONS: Operation[] = [INSERT, UPDATE, DELETE, TRUNCATE];

/** What one target transaction has done so far. */
export class Tally {
  writeMs = 0;
  readonly disabled: string[] = [];
  readonly activated: string[] = [];
  private readonly rows = new Map<Shape, number[]>();
  private readonly exceptions: Record<string, number> = {};
  private notApplied = 0;
  private spilled = 0;

  count(records: ChangeRecord[], spilled: number, exceptions: NewException[]): void {
    for (const { shape, operation } of records) {
      let counts = this.rows.get(shape);
      if (!counts) {
        counts = [0, 0, 0, 0];
        this.rows.set(shape, counts);
      }
      counts[OPERATIONS.indexOf(operation)]!++;
    }
    this.spilled += spilled;
    for (const { reason, status } of exceptions) {
      this.exceptions[reason] = (this.exceptions[reason] ?? 0) + 1;
      if (status !== 'forced') this.notApplied++;
    }
  }

  summary(commitMs: number): Outcome {
    const rows = [...this.rows]
      .filter(([{ note }]) => !note)
      .flatMap(([shape, counts]) =>
        OPERATIONS.flatMap((operation, i): Outcome['rows'] =>
          counts[i] ? [[shape.subscription, OPERATION_NAMES[operation], counts[i]]] : [],
        ),
      );
    const { exceptions, notApplied, spilled, disabled, activated } = this;
    return { rows, exceptions, notApplied, spilled, disabled, activated, commitMs, writeMs: this.writeMs + commitMs };
  }
}
