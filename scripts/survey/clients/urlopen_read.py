import sys
import urllib.request

with urllib.request.urlopen(sys.argv[1], timeout=float(sys.argv[2])) as reply:
    sys.stdout.buffer.write(reply.read())
