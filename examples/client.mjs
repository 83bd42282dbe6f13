// Check files through `irm-edge serve`:  node examples/client.mjs essay.txt ...
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const server = spawn("irm-edge", ["serve"], { stdio: ["pipe", "pipe", "inherit"] });
server.on("close", (code) => (process.exitCode = code));
server.stdin.on("error", () => {}); // A server that can't start says why on stderr.

// Replies come in the order of the requests, so all of them can be sent at once.
for (const path of process.argv.slice(2)) {
  server.stdin.write(JSON.stringify({ id: path, path }) + "\n");
}
server.stdin.end();

for await (const line of createInterface({ input: server.stdout })) {
  const { id, error, verdict, score } = JSON.parse(line);
  console.log(error ? `${id} error ${error.code}` : `${id} ${verdict} ${score}`);
}
