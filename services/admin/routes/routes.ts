import type { FastifyPluginAsyncZod } from 'fastify-type-provider-zod';
import type { Backend } from '../backend.ts';

export type Routes = FastifyPluginAsyncZod<{ backend: Backend }>;
