"""A fast-starting MCP server on stdio. It logs its start and each tool call to the file named by its argument."""

import json
import sys

TOOLS = [{"name": name, "description": "Look.", "inputSchema": {"type": "object"}} for name in ("look", "peek")]


def note(what):
    with open(sys.argv[1], "a") as file:
        print(what, file=file)


def answer(method, params):
    if method == "initialize":
        about = {"name": "small", "version": "1"}
        return {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/call":
        note(params["name"])
        return {"content": [{"type": "text", "text": "Seen."}]}
    return {"tools": TOOLS} if method == "tools/list" else None


if __name__ == "__main__":
    note("started")
    for message in map(json.loads, sys.stdin):
        if "id" in message:
            result = answer(message["method"], message.get("params"))
            outcome = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **outcome}), flush=True)
