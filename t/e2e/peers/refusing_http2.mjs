// An HTTP/2 server that refuses every stream, and prints a line for each.
// Arguments: port, certificate, key.

import { readFileSync } from "node:fs";
import { constants, createSecureServer } from "node:http2";

const [port, cert, key] = process.argv.slice(2);

createSecureServer({ cert: readFileSync(cert), key: readFileSync(key) })
  .on("stream", (stream) => {
    console.log("refused");
    stream.on("error", () => {});
    stream.close(constants.NGHTTP2_REFUSED_STREAM);
  })
  .listen(Number(port), "127.0.0.1");
