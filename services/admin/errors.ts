import type { FastifyError, FastifyReply, FastifyRequest } from 'fastify';
import { hasZodFastifySchemaValidationErrors } from 'fastify-type-provider-zod';
import { DatabaseError } from '../../libs/engines/engine.ts';
import { messageOf, type Problem, QrelayError, UsageError } from '../../libs/model/errors.ts';
import type { Logger } from '../../libs/runtime/log.ts';
import { redact } from '../../libs/runtime/redact.ts';

export class HttpError extends QrelayError {
  constructor(
    readonly status: number,
    problem: string,
    remedy: string,
  ) {
    super(problem, remedy);
  }
}

function explain(error: FastifyError): [status: number, Problem] {
  if (error instanceof HttpError) return [error.status, error];
  if (error instanceof QrelayError) return [error instanceof UsageError ? 400 : 409, error];
  if (error instanceof DatabaseError) return [503, { problem: error.message, remedy: '' }];
  if (hasZodFastifySchemaValidationErrors(error)) {
    const faults = error.validation
      .slice(0, 10)
      .map(({ instancePath, message }) => `${instancePath.slice(1) || 'request'}: ${message}.`);
    return [400, { problem: faults.join('\n'), remedy: '' }];
  }
  return [error.statusCode ?? 500, { problem: messageOf(error), remedy: '' }];
}

export function answerErrors(log: Logger) {
  return (error: FastifyError, request: FastifyRequest, reply: FastifyReply) => {
    const [status, { problem, remedy }] = explain(error);
    if (status === 500) {
      // Nobody has vouched that this message holds no row values, so only the caller gets it.
      const frames = error.stack?.slice(error.stack.indexOf(error.message) + error.message.length).trim();
      log.error({ route: request.routeOptions.url, error: error.name, frames }, 'a request failed');
    }
    if (status === 401) reply.header('www-authenticate', 'Bearer');
    return reply.code(status).send({ problem: redact(problem), remedy: redact(remedy) });
  };
}
