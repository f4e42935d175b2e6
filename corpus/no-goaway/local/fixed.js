const http2 = require('http2');

const server = http2.createServer((req, res) => {
  setTimeout(() => res.end('ok\n'), req.url === '/slow' ? 2000 : 0);
});
const sessions = new Set();
server.on('session', (session) => {
  sessions.add(session);
  session.on('close', () => sessions.delete(session));
});
server.listen(process.env.PORT, '127.0.0.1');

process.on('SIGTERM', () => {
  console.log(`stopping with ${sessions.size} sessions`);
  server.close(() => process.exit(0));
  for (const session of sessions) session.close();
});
