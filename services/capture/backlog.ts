type Task = () => Promise<void> | void;

/** The log hands over changes without waiting. When one must wait for the database, those after it queue up here. */
export class Backlog {
  isHolding = false;
  private tasks: Task[] = [];

  add(task: Task): void {
    this.isHolding = true;
    this.tasks.push(task);
  }

  inTurn(task: () => void): void {
    if (this.isHolding) this.add(task);
    else task();
  }

  /** What a task adds comes before the tasks that were waiting behind it. */
  async drain(): Promise<void> {
    const { tasks } = this;
    this.tasks = [];
    this.isHolding = false;
    for (const task of tasks) {
      const pending = task();
      if (pending) await pending;
      if (this.isHolding) await this.drain();
    }
  }
}
