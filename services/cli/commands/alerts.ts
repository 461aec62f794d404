import type { Command } from 'commander';

export function addAlertCommands(_program: Command): void {}
