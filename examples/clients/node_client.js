// rouse-repro client -- node node_client.js {host} {port} {timeout_ms}
"use strict";
const net = require("node:net");

const [host, port, timeoutMs] = process.argv.slice(2);
const socket = net.connect(Number(port), host);
socket.setTimeout(Number(timeoutMs), () => socket.destroy(new Error("timed out")));
socket.on("error", (error) => {
  console.error(error.message);
  process.exitCode = 1; // process.exit() would drop output that is still buffered
});
socket.pipe(process.stdout);
