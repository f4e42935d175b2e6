// An API that answers 202 and does the job later, in its own memory. With STOP=drain it waits for its jobs.
const fs = require("node:fs");
const http = require("node:http");

function note(line) {
  fs.appendFileSync(process.env.LEDGER, `${line}\n`);
  fs.writeSync(1, `${line}\n`);
}

const server = http.createServer((request, response) => {
  const id = request.url.split("/").pop();
  response.writeHead(202).end();
  setTimeout(() => note(`start ${id}`), process.env.JOB * 500);
  setTimeout(() => note(`done ${id}`), process.env.JOB * 1000);
});
server.listen(process.env.PORT);

process.on("SIGTERM", () => server.close(() => process.env.STOP === "drain" || process.exit(0)));
