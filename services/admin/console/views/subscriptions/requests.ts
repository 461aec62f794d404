import type { Subscription } from '../../../schemas/subscriptions.ts';
import { path } from '../../data/api.ts';
import type { Planned } from '../../data/use-plan.ts';
import type { Rule } from './rule-fields.ts';

export const addition = (map: string, rules: Rule[], replaceRows = false): Planned => ({
  method: 'POST',
  url: path`/maps/${map}/subscriptions`,
  body: { rules, replaceRows },
});

export const urlOf = (map: string, { name }: Subscription) => path`/maps/${map}/subscriptions/${name}`;

export const edit = (map: string, subscription: Subscription, rule: Rule, existingRows?: string): Planned => ({
  method: 'PUT',
  url: urlOf(map, subscription),
  body: { rule, version: subscription.version, existingRows },
});
