"""Join a corpus's human texts into long ones, to measure false flags far past the calibration.

python scripts/join_texts.py CORPUS/test.jsonl 20000 > joined.jsonl
"""

import json
import sys
from pathlib import Path

records = map(json.loads, Path(sys.argv[1]).read_bytes().splitlines())
texts, words = [], 0
for record in records:
    if record["label"] == "human":
        texts.append(record["text"])
        words += len(record["text"].split())
    if words >= int(sys.argv[2]):
        print(json.dumps({"label": "human", "text": "\n\n".join(texts)}))
        texts, words = [], 0
