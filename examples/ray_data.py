"""Check a corpus with Ray Data:  python examples/ray_data.py texts.jsonl results/ [ACTORS]

Records need `id` and `text`. Install `ray[data]`, and put the models in every node's store first.
"""

import sys

import ray

from irm_edge import Detector, Document


class Checker:
    def __init__(self):
        self.detector = Detector(threads=1)  # One an actor, loaded once.

    def __call__(self, record):
        (outcome,) = self.detector.check_many([Document(record["text"] or "", record["id"])])
        row = outcome.to_dict()
        # Every row needs the same columns, whether or not its text could be checked.
        return {
            "id": record["id"],
            "verdict": row.get("verdict", "error"),
            "score": row.get("score"),
            "p_value": row.get("p_value"),
        }


if __name__ == "__main__":
    source, target, *actors = sys.argv[1:]
    pool = ray.data.ActorPoolStrategy(size=int(actors[0]) if actors else 1)
    ray.data.read_json(source, lines=True).map(Checker, compute=pool, num_cpus=1).write_json(target)
