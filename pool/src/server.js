// Serves packages as the tools of a stateless MCP server, and converts documents.

import { createHash, timingSafeEqual } from 'node:crypto';
import { createServer } from 'node:http';

import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';

import { callPackage } from './call.js';
import { serveConversion } from './convert.js';
import { decodeInputs, FILES_KEY } from './inputs.js';

/**
 * @typedef {import('./call.js').Limits} Limits
 * @typedef {import('./packages.js').Package} Package
 * @typedef {import('@modelcontextprotocol/server').ServerContext} ServerContext
 */

// Where nginx puts the personal settings that this package may have.
const SETTINGS_KEY = 'ngx-atp/settings';

const MAX_PROGRESS_LINES = 1000;

// A call has up to 40 MiB of files, in base64.
const maxRequestBodySize = 64 * 1024 * 1024;

/**
 * @param {ServerContext['mcpReq']} request
 * @returns {(line: string) => void}
 */
function progressReporter(request) {
  const progressToken = request._meta?.progressToken;
  let progress = 0;

  return (message) => {
    if (progressToken === undefined || ++progress > MAX_PROGRESS_LINES) return;
    const params = { progressToken, progress, message };
    // The caller may have gone, which ends the call by its signal.
    request.notify({ method: 'notifications/progress', params }).catch(() => {});
  };
}

/**
 * @param {Package[]} packages
 * @param {Limits} limits
 * @returns {McpServer}
 */
function mcpServer(packages, limits) {
  const server = new McpServer(
    { name: 'atp-pool', version: '0.1.0' },
    { capabilities: { tools: {} } },
  );

  for (const skill of packages) {
    const { description, inputSchema } = skill;
    const _meta = skill.files ? { [FILES_KEY]: true } : undefined;

    server.registerTool(skill.name, { description, inputSchema, _meta }, (args, { mcpReq }) => {
      const settings = mcpReq._meta?.[SETTINGS_KEY];
      const inputs = skill.files ? decodeInputs(mcpReq._meta?.[FILES_KEY]) : [];
      const onProgress = progressReporter(mcpReq);
      const { signal } = mcpReq;
      return callPackage(skill, { args, inputs, settings, signal, onProgress }, limits);
    });
  }

  return server;
}

/** @param {string} text */
function digest(text) {
  return createHash('sha256').update(text).digest();
}

/**
 * @param {Package[]} packages
 * @param {Limits} limits
 * @param {string} [key] the bearer token that callers must show
 * @returns {import('node:http').Server}
 */
export function createPool(packages, limits, key) {
  const serve = toNodeHandler(
    createMcpHandler(() => mcpServer(packages, limits), { legacy: 'reject', maxRequestBodySize }),
    { maxRequestBodySize },
  );

  const server = createServer((request, response) => {
    const { origin, authorization = '' } = request.headers;

    // Only browsers send Origin, and no web page has any business here.
    if (origin !== undefined) {
      response.writeHead(403).end();
    } else if (key && !timingSafeEqual(digest(authorization), digest(`Bearer ${key}`))) {
      response.writeHead(401, { 'WWW-Authenticate': 'Bearer' }).end();
    } else if (request.method === 'POST' && /^[^?]*\/convert(\?|$)/.test(request.url ?? '')) {
      serveConversion(request, response, limits);
    } else {
      serve(request, response);
    }
  });

  // nginx never resends a call, so it must be the one to close idle connections.
  server.keepAliveTimeout = 10 * 60 * 1000;

  return server;
}
