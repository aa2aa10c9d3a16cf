"""`Session` and `Admin` over HTTP.

It uses no HTTP library and builds no Pydantic schema, which would add much to the time that a
command takes.
"""

from bulkjobs.client.server import Server, is_server

__all__ = ["Server", "is_server"]
