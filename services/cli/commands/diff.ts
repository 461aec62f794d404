import type { Command } from 'commander';

export function addDiffCommands(_program: Command): void {}
