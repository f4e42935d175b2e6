"""One fast path, for WSGI and ASGI servers, and on aiohttp when run as a program."""

import os


def wsgi(environ, start_response):
    start_response("200 OK", [("content-length", "3")])
    return [b"ok\n"]


async def asgi(scope, receive, send):
    await send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"3")]})
    await send({"type": "http.response.body", "body": b"ok\n"})


if __name__ == "__main__":
    from aiohttp import web

    async def root(request):
        return web.Response(text="ok\n")

    application = web.Application()
    application.router.add_get("/", root)
    address = {"host": os.environ["HOST"], "port": int(os.environ["PORT"])}
    web.run_app(application, **address, handle_signals=os.environ["STOP"] == "drain")
