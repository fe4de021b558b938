// A real issuer, and an MCP server on the official SDK that takes only that issuer's tokens.
// Usage: node oauth_world.mjs NODE_MODULES ISSUER_PORT SERVER_PORT

import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';

const [modules, issuerPort, serverPort] = process.argv.slice(2);
const require = createRequire(`${modules}/`);
const sdk = require('@modelcontextprotocol/server');
const { toNodeHandler } = require('@modelcontextprotocol/node');
const { Provider, errors } = await import(pathToFileURL(require.resolve('oidc-provider')));

const issuer = `http://127.0.0.1:${issuerPort}`;
const resource = `http://127.0.0.1:${serverPort}/mcp`;
const metadataPath = '/.well-known/oauth-protected-resource/mcp';

const provider = new Provider(issuer, {
  scopes: ['openid', 'offline_access', 'crm'],
  pkce: { required: () => true },
  // Using a refresh token twice then revokes the whole grant.
  rotateRefreshToken: true,
  features: {
    registration: { enabled: true },
    resourceIndicators: {
      getResourceServerInfo(_, indicator) {
        if (indicator !== resource) throw new errors.InvalidTarget();
        return { scope: 'crm', audience: resource, accessTokenFormat: 'opaque' };
      },
    },
  },
});

const grants = [];
const tokens = [];
provider.on('grant.success', ({ oidc, body }) => {
  grants.push(oidc.params.grant_type);
  tokens.push(body.access_token);
});

function build({ authInfo }) {
  const server = new sdk.McpServer({ name: 'crm', version: '1' });
  server.registerTool('whoami', {}, () => ({
    content: [{ type: 'text', text: authInfo.extra.account }],
  }));
  return server;
}

const mcp = toNodeHandler(sdk.createMcpHandler(build));

async function serve(request, response) {
  const json = (value) => response.end(JSON.stringify(value));

  if (request.url === metadataPath) {
    return json({ resource, authorization_servers: [issuer], scopes_supported: ['crm'] });
  }
  if (request.url === '/grants') return json(grants);
  if (request.url === '/expire') {
    for (const token of tokens.splice(0)) await (await provider.AccessToken.find(token)).destroy();
    return json(null);
  }

  const token = request.headers.authorization?.replace('Bearer ', '');
  const found = token && (await provider.AccessToken.find(token));

  if (found?.aud !== resource || !found.scopes.has('crm')) {
    const challenge = `Bearer resource_metadata="${new URL(metadataPath, resource)}"`;
    return response.writeHead(401, { 'WWW-Authenticate': challenge }).end();
  }

  const extra = { account: found.accountId };
  request.auth = { token, clientId: found.clientId, scopes: [...found.scopes], extra };
  return mcp(request, response);
}

createServer(provider.callback()).listen(Number(issuerPort), '127.0.0.1', () =>
  createServer(serve).listen(Number(serverPort), '127.0.0.1'),
);
