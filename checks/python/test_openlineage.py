"""The official OpenLineage client sends events to the server, and their lineage is read back."""

import json
from datetime import UTC, datetime
from uuid import uuid4

import pytest
from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import InputDataset, Job, OutputDataset, Run, RunEvent, RunState
from openlineage.client.facet_v2 import column_lineage_dataset as columns
from openlineage.client.facet_v2 import sql_job

WAREHOUSE = "postgres://db:5432"


def run_events(job, reads, writes):
    run = Run(runId=str(uuid4()))
    sql = {"sql": sql_job.SQLJobFacet(query=f"INSERT INTO {writes} SELECT total FROM {reads}")}
    total = columns.Fields(inputFields=[columns.InputField(WAREHOUSE, reads, "total")])
    facets = {"columnLineage": columns.ColumnLineageDatasetFacet(fields={"total": total})}
    for state, inputs, outputs in [
        (RunState.START, [InputDataset(WAREHOUSE, reads)], []),
        (RunState.COMPLETE, [], [OutputDataset(WAREHOUSE, writes, facets=facets)]),
    ]:
        yield RunEvent(
            eventType=state,
            eventTime=datetime.now(UTC).isoformat(),
            run=run,
            job=Job("airflow", job, facets=sql),
            inputs=inputs,
            outputs=outputs,
        )


@pytest.mark.parametrize("compression", [{}, {"compression": "gzip"}])
def test_the_official_client_needs_only_a_url_and_a_key(whyledger, compression):
    key = whyledger("token", "create", "--role=writer", "--producer=adapter:openlineage").strip()
    events = [*run_events("clean", "raw", "orders"), *run_events("sum", "orders", "revenue")]
    with whyledger.serving() as server:
        transport = {"type": "http", "url": server["url"], "auth": {"type": "api_key", "apiKey": key}}
        client = OpenLineageClient(config={"transport": transport | compression})
        for event in events + events:
            client.emit(event)

        def ask(*question):
            return json.loads(whyledger("--json", *question, "--namespace", WAREHOUSE, "--name", "revenue"))

        upstream = ask("dataset", "upstream")
        assert [dataset["name"] for dataset in upstream["datasets"]] == ["orders", "raw"]
        assert [job["name"] for job in upstream["jobs"]] == ["sum", "clean"]
        assert [column["name"] for column in ask("column", "upstream")["columns"]] == ["orders", "raw"]
        [version] = ask("dataset", "versions")["versions"]

    assert "INSERT INTO orders SELECT total FROM raw" in whyledger("--json", "why", version["id"])
    assert json.loads(whyledger("--json", "find", "--kind=evidence"))["count"] == len(events)
    assert json.loads(whyledger("--json", "verify"))["ok"]
