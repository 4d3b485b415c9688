import { createRequire } from 'node:module';
import { jest } from '@jest/globals';

// Fastify's middleware plugin requires an ES module. Node can do that, but Jest cannot before
// Node 24.9, so the module is imported first and handed over.
const middie = createRequire(import.meta.url).resolve('@fastify/middie');
const path = createRequire(middie).resolve('path-to-regexp');
const pathToRegexp = await import(path);
jest.doMock(path, () => pathToRegexp);

export const { FastifyAdapter } = await import('@nestjs/platform-fastify');
