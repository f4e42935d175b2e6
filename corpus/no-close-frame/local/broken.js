const http = require('http');
const { WebSocketServer } = require('ws');

const server = http.createServer((req, res) => res.end('ok\n'));
const sockets = new WebSocketServer({ server, path: '/ws' });
sockets.on('connection', (ws) => {
  const ticker = setInterval(() => ws.send('tick'), 500);
  ws.on('message', (data, binary) => ws.send(data, { binary }));
  ws.on('close', () => clearInterval(ticker));
  ws.on('error', () => {});
});
server.listen(process.env.PORT, '127.0.0.1');

process.on('SIGTERM', () => {
  server.close(() => process.exit(0));
  for (const ws of sockets.clients) ws.terminate();
});
