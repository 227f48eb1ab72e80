const signal = AbortSignal.timeout(1000 * process.argv[3]);
const request = require("node:http").get(process.argv[2], { signal }, async (reply) => {
  if (reply.statusCode !== 200) process.exit(1);
  await require("node:stream/promises").pipeline(reply, process.stdout);
});
request.on("error", (error) => {
  throw error;
});
