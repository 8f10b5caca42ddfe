"""Holds NDJSON session documents to a published schema, with its formats enforced.

Prints the seconds that reading and checking them took, then the line of each invalid one.
"""

import json
import sys
import time
from pathlib import Path

from jsonschema import Draft202012Validator


def main(schema: Path, documents: Path) -> None:
    formats = Draft202012Validator.FORMAT_CHECKER
    if not {"uuid", "date-time", "uri"} <= formats.checkers.keys():
        sys.exit("jsonschema lacks a format checker; install requirements.txt")
    validator = Draft202012Validator(json.loads(schema.read_text()), format_checker=formats)
    lines = documents.read_text().splitlines()
    start = time.perf_counter()
    invalid = [n for n, line in enumerate(lines, 1) if not validator.is_valid(json.loads(line))]
    print(time.perf_counter() - start, *invalid)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
