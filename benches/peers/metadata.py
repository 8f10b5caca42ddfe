"""Times ML Metadata for embedded.py. It has builds for Python 3.11 and no later, so it runs apart.

Usage: metadata.py FILE. It reads a JSON object of batches and roots, and prints the seconds and the answers.
"""

import json
import sys
import time
from typing import Any

import orjson
from ml_metadata import metadata_store
from ml_metadata.proto import metadata_store_pb2 as mlmd

Record = dict[str, Any]
Answer = list[tuple[str, str, Any]]


class Metadata:
    """A record is an artifact, put out by an execution whose inputs are its parents."""

    def __init__(self, path: str) -> None:
        config = mlmd.ConnectionConfig()
        config.sqlite.filename_uri = path
        self.store = metadata_store.MetadataStore(config)
        self.record_type = self.store.put_artifact_type(mlmd.ArtifactType(name="record"))
        self.step_type = self.store.put_execution_type(mlmd.ExecutionType(name="step"))
        self.numbers: dict[str, int] = {}

    def append(self, records: list[Record]) -> None:
        artifacts, events, indexes = [], [], {}
        for index, record in enumerate(records):
            artifact = mlmd.Artifact(type_id=self.record_type, name=record["id"])
            artifact.custom_properties["json"].string_value = orjson.dumps(record)
            artifacts.append(artifact)
            indexes[record["id"]] = index
            events.append((index, index, mlmd.Event(type=mlmd.Event.OUTPUT)))
            for parent in record["provenance"]["derivedFrom"]:
                event = mlmd.Event(type=mlmd.Event.INPUT, artifact_id=self.numbers.get(parent))
                events.append((index, indexes.get(parent), event))
        steps = [mlmd.Execution(type_id=self.step_type) for _ in records]
        self.numbers.update(
            zip(indexes, self.store.put_lineage_subgraph(steps, artifacts, [], events)[1], strict=True)
        )

    def why(self, root: str) -> Answer:
        query = mlmd.LineageSubgraphQueryOptions(max_num_hops=100, direction="UPSTREAM")
        query.starting_artifacts.filter_query = f"id = {self.numbers[root]}"
        artifacts = self.store.get_lineage_subgraph(query, ["artifacts"]).artifacts
        records = (orjson.loads(artifact.custom_properties["json"].string_value) for artifact in artifacts)
        return [(record["id"], record["provenance"]["rationale"], record["value"]) for record in records]


def main(store: Metadata, batches: list[list[Record]], roots: list[str]) -> None:
    start = time.perf_counter()
    for batch in batches:
        store.append(batch)
    appended = time.perf_counter()
    answers = [store.why(root) for root in roots]
    why = (time.perf_counter() - appended) / len(roots)
    print(json.dumps({"append": (appended - start) / sum(map(len, batches)), "why": why, "answers": answers}))


if __name__ == "__main__":
    main(Metadata(sys.argv[1]), **json.load(sys.stdin))
