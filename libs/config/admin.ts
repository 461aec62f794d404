import { z } from 'zod';
import { name, word } from './fields.ts';

export const ROLES = ['viewer', 'operator'] as const;
export type Role = (typeof ROLES)[number];

const user = z
  .strictObject({
    role: word(ROLES).default('viewer').describe('A viewer reads; an operator also makes changes'),
    token: z.string().optional().describe('For the API and the console, of 16 characters or more'),
    password: z.string().optional().describe('For the console, of 12 characters or more'),
  })
  .refine(({ token, password }) => token !== undefined || password !== undefined, 'give a token, a password or both');

export const adminSettings = {
  admin: z
    .strictObject({ users: z.record(name, user).default({}).describe('The accounts, by name') })
    .prefault({})
    .describe('The console and its API'),
};
