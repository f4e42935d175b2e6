import asyncio

import uvicorn

# uvicorn closes a connection after its last response without saying so; announce it.
last_response = []
handle_exit = uvicorn.Server.handle_exit


def announce_exit(*args):
    last_response[:] = [(b"connection", b"close")]
    handle_exit(*args)


uvicorn.Server.handle_exit = announce_exit


async def app(scope, receive, send):
    if scope["type"] != "http":
        return
    if scope["path"] == "/slow":
        await asyncio.sleep(3)
    await send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"3"), *last_response]})
    await send({"type": "http.response.body", "body": b"ok\n"})
