/** Follows acknowledgements that may come out of order, and tells how far they are unbroken. */
export class AcknowledgedPrefix {
  /** Every tag up to this one is acknowledged. Tags count from 1. */
  length = 0;
  private readonly early = new Set<number>();

  add(tag: number, andEarlier: boolean): void {
    if (andEarlier) {
      this.length = Math.max(this.length, tag);
      for (const early of this.early) if (early <= tag) this.early.delete(early);
    } else if (tag > this.length) this.early.add(tag);
    while (this.early.delete(this.length + 1)) this.length++;
  }
}
