const http = require('http');

const server = http.createServer((req, res) => {
  req.resume().on('end', () => {
    res.end('ok\n');
  });
});
server.listen(process.env.PORT, '127.0.0.1');

function stop() {
  // Stands for 200 ms of synchronous shutdown work, such as writing a cache to disk.
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200);
  server.close(() => process.exit(0));
  server.closeIdleConnections();
}

process.on('SIGTERM', () => {
  stop();
});
