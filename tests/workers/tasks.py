"""A Celery worker. ACKS is early or late. A job takes JOB seconds, and AFTER more once its effect is stored."""

import os
import time

from celery import Celery

app = Celery("tasks", broker=os.environ["BROKER"])
app.conf.task_acks_late = os.environ["ACKS"] == "late"
app.conf.worker_redirect_stdouts = False
app.conf.task_default_queue = os.environ["QUEUE"]


def note(line):
    with open(os.environ["LEDGER"], "a") as ledger:
        ledger.write(line + "\n")
    os.write(1, (line + "\n").encode())


@app.task(name="work")
def work(job):
    note(f"start {job}")
    time.sleep(float(os.environ["JOB"]))
    note(f"done {job}")
    time.sleep(float(os.environ.get("AFTER", 0)))
