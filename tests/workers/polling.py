"""A worker that pops jobs from a Redis list. With STOP=ignore it notes SIGTERM, and goes on popping."""

import os
import signal
import time

import redis

queue = redis.Redis.from_url(os.environ["BROKER"])
is_stopping = False


def stop(*_):
    global is_stopping
    is_stopping = os.environ["STOP"] != "ignore"


def note(line):
    with open(os.environ["LEDGER"], "a") as ledger:
        ledger.write(line + "\n")
    print(line, flush=True)


signal.signal(signal.SIGTERM, stop)
print("ready.", flush=True)
while not is_stopping:
    if popped := queue.brpop(os.environ["QUEUE"], timeout=0.1):
        note(f"start {popped[1].decode()}")
        time.sleep(float(os.environ["JOB"]))
        note(f"done {popped[1].decode()}")
