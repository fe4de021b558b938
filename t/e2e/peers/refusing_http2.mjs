// An MCP server that prefers HTTP/2. It refuses every tool call, and prints the version of each.
// Arguments: port, certificate, key.

import { readFileSync } from "node:fs";
import { constants, createSecureServer } from "node:http2";

const [port, cert, key] = process.argv.slice(2);

/** @type {Record<string, object>} */
const RESULTS = {
  initialize: {
    protocolVersion: "2025-06-18",
    capabilities: { tools: {} },
    serverInfo: { name: "refusing", version: "1" },
  },
  "tools/list": { tools: [{ name: "pay", inputSchema: { type: "object" } }] },
};

createSecureServer({ cert: readFileSync(cert), key: readFileSync(key), allowHTTP1: true })
  .on("request", (request, response) => {
    let body = "";
    request.on("error", () => {});
    request.on("data", (piece) => (body += piece));
    request.on("end", () => {
      const { id, method } = JSON.parse(body || "{}");
      if (method === "tools/call") {
        console.log(`refused over HTTP/${request.httpVersion}`);
        if (request.stream) request.stream.close(constants.NGHTTP2_REFUSED_STREAM);
        else request.socket.destroy();
      } else if (id === undefined) {
        response.writeHead(202).end();
      } else {
        const error = { code: -32601, message: "Method not found" };
        const outcome = method in RESULTS ? { result: RESULTS[method] } : { error };
        response.writeHead(200, { "content-type": "application/json" });
        response.end(JSON.stringify({ jsonrpc: "2.0", id, ...outcome }));
      }
    });
  })
  .listen(Number(port), "127.0.0.1");
