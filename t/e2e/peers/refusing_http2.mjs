// An MCP server on HTTP/2 that refuses the stream of every tool call, and prints a line for each.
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

createSecureServer({ cert: readFileSync(cert), key: readFileSync(key) })
  .on("stream", (stream) => {
    let body = "";
    stream.on("error", () => {});
    stream.on("data", (piece) => (body += piece));
    stream.on("end", () => {
      const { id, method } = JSON.parse(body || "{}");
      if (method === "tools/call") {
        console.log("refused");
        stream.close(constants.NGHTTP2_REFUSED_STREAM);
      } else if (id === undefined) {
        stream.respond({ ":status": 202 }, { endStream: true });
      } else {
        const error = { code: -32601, message: "Method not found" };
        const outcome = method in RESULTS ? { result: RESULTS[method] } : { error };
        stream.respond({ ":status": 200, "content-type": "application/json" });
        stream.end(JSON.stringify({ jsonrpc: "2.0", id, ...outcome }));
      }
    });
  })
  .listen(Number(port), "127.0.0.1");
