"""python3 -m bench PART [ROUNDS], in a sandbox. scripts/bench runs this."""

import sys

from bench.cluster import cluster
from bench.load import idle, latency, watchers
from bench.migration import migration
from bench.scale import churn, scale
from bench.sharing import sharing
from bench.start import burst, comeback, start
from bench.storage import storage

USUAL_ROUNDS = {storage: 3, migration: 10, cluster: 3}
PARTS = start, burst, comeback, sharing, scale, churn, idle, latency, watchers
PARTS += tuple(USUAL_ROUNDS)

[part] = (each for each in PARTS if each.__name__ == sys.argv[1])
part(int(sys.argv[2]) if sys.argv[2:] else USUAL_ROUNDS.get(part, 20))
