#!/bin/sh
set -e
echo "starting"
gunicorn --bind "127.0.0.1:$PORT" --worker-class uvicorn.workers.UvicornWorker app:app
