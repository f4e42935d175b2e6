// Node's HTTP/1.1 or HTTP/2 server, which drains as Node's manual shows, or exits at once.
const isHttp2 = process.argv[2] === "node-h2";
const server = require(isHttp2 ? "http2" : "http").createServer((request, response) => response.end("ok\n"));
const sessions = new Set();
server.on("session", (session) => sessions.add(session.on("close", () => sessions.delete(session))));
server.listen(process.env.PORT, process.env.HOST);

process.on("SIGTERM", () => {
  if (process.env.STOP === "hard") process.exit(0);
  server.close(() => process.exit(0));
  // Node 18 leaves these open, and any Node one that is busy just now.
  if (!isHttp2) setInterval(() => server.closeIdleConnections(), 10);
  sessions.forEach((session) => session.close());
});
