import { z } from 'zod';
import { name, word } from './fields.ts';

export const ROLES = ['viewer', 'operator'] as const;
export type Role = (typeof ROLES)[number];

const user = z
  .strictObject({
    role: word(ROLES).default('viewer'),
    token: z.string().optional(),
    password: z.string().optional(),
  })
  .refine(({ token, password }) => token !== undefined || password !== undefined, 'give a token, a password or both');

export const adminSettings = {
  admin: z.strictObject({ users: z.record(name, user).default({}) }).prefault({}),
};
