import type { Command } from 'commander';

export function addCutoverCommands(_program: Command): void {}
