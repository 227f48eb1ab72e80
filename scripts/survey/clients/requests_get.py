import sys

import requests  # type: ignore

reply = requests.get(sys.argv[1], timeout=float(sys.argv[2]))
reply.raise_for_status()
sys.stdout.buffer.write(reply.content)
