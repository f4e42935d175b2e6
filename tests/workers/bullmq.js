// An API that adds jobs to a BullMQ queue, and a worker for them. With STOP=drain it closes the worker first.
const fs = require("node:fs");
const http = require("node:http");
const { setTimeout } = require("node:timers/promises");
const { Queue, Worker } = require("bullmq");

function note(line) {
  fs.appendFileSync(process.env.LEDGER, `${line}\n`);
  fs.writeSync(1, `${line}\n`);
}

async function work(job) {
  note(`start ${job.data.id}`);
  await setTimeout(process.env.JOB * 1000);
  note(`done ${job.data.id}`);
}

const broker = new URL(process.env.BROKER);
const connection = { host: broker.hostname, port: Number(broker.port), password: broker.password };
const queue = new Queue(process.env.QUEUE, { connection });
// A job that must not run twice is failed, and not run again, when its worker dies.
const worker = new Worker(process.env.QUEUE, work, { connection, concurrency: 8, maxStalledCount: 0 });

const server = http.createServer(async (request, response) => {
  await queue.add("work", { id: request.url.split("/").pop() });
  response.writeHead(202).end();
});
server.listen(process.env.PORT);

process.on("SIGTERM", () =>
  server.close(async () => {
    if (process.env.STOP === "drain") await worker.close();
    process.exit(0);
  }),
);
