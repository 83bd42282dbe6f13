"""Check files through `irm-edge serve`:  python examples/client.py essay.txt ..."""

import json
import subprocess
import sys

pipe = subprocess.PIPE
with subprocess.Popen(["irm-edge", "serve"], stdin=pipe, stdout=pipe, encoding="utf-8") as server:
    for path in sys.argv[1:]:
        print(json.dumps({"id": path, "path": path}), file=server.stdin, flush=True)
        reply = json.loads(server.stdout.readline())
        if reply["id"] is None:  # The server couldn't start.
            sys.exit(reply["error"]["message"])
        if "error" in reply:
            print(path, "error", reply["error"]["code"])
        else:
            print(path, reply["verdict"], reply["score"])
