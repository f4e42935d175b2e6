const http = require('http');

const server = http.createServer((req, res) => {
  setTimeout(() => {
    if (!server.listening) res.setHeader('Connection', 'close');
    res.end('ok\n');
  }, req.url === '/slow' ? 4000 : 0);
});
server.listen(process.env.PORT, '127.0.0.1');

process.on('SIGTERM', () => {
  server.close(() => process.exit(0));
  server.closeIdleConnections();
});
