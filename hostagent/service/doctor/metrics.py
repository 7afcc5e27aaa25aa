"""doctor's check of the metrics."""

from hostagent.host import metrics_targets
from hostagent.host.paths import Paths
from hostagent.model.settings import Settings
from hostagent.service import monitoring
from hostagent.service.doctor.findings import Finding, Findings


def metrics(paths: Paths, settings: Settings) -> Findings:
    export = monitoring.ask(paths, settings)
    yield from [Finding("failed", *problem) for problem in export.problems] or [Finding("ok", export.summary)]
    if export.address and export.lacks_list:
        detail = f"Prometheus cannot find this watchdog by itself, because there is no {metrics_targets.FOLDER}"
        yield Finding("warning", detail, f"run: sudo install -d -m 1777 {metrics_targets.FOLDER}")
