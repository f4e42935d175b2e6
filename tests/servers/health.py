"""A grpcio server with only the health check, which stops with a grace, or with none."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import grpc

SERVING = b"\x08\x01"

check = grpc.unary_unary_rpc_method_handler(lambda request, context: SERVING)
health = grpc.method_handlers_generic_handler("grpc.health.v1.Health", {"Check": check})
server = grpc.server(ThreadPoolExecutor(8), handlers=[health])
server.add_insecure_port(f"{os.environ['HOST']}:{os.environ['PORT']}")
server.start()
signal.signal(signal.SIGTERM, lambda *_: server.stop(20 if os.environ["STOP"] == "drain" else None))
server.wait_for_termination()
