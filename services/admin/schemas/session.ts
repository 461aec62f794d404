import { z } from 'zod';
import { ROLES } from '../../../libs/config/admin.ts';

const secret = z.string().max(512);

export const credentials = z.union([
  z.strictObject({ token: secret }),
  z.strictObject({ user: z.string().max(100), password: secret }),
]);

export const user = z.object({ name: z.string(), role: z.enum(ROLES) });
export type User = z.infer<typeof user>;
