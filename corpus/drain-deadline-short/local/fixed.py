import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc


# Requests and replies are empty protobuf messages, which encode as no bytes.
def ping(request, context):
    return b""


def watch(request, context):
    for _ in range(20):
        yield b""
        time.sleep(0.25)


methods = {"Ping": grpc.unary_unary_rpc_method_handler(ping), "Watch": grpc.unary_stream_rpc_method_handler(watch)}
server = grpc.server(ThreadPoolExecutor(64), [grpc.method_handlers_generic_handler("demo.Feed", methods)])
server.add_insecure_port("127.0.0.1:" + os.environ["PORT"])
server.start()

stopping = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: stopping.set())
while not stopping.wait(0.05):
    pass
server.stop(grace=6).wait()
