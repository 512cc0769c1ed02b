from ingestion.channels import pull
from ingestion.models import PullCursor


class Erp:
    """The source `erp`, pulled from the test's server."""

    def __init__(self, server, configure, api):
        self._server, self._configure, self._api = server, configure, api
        self.set()

    def set(self, pull="", source="", path="/trades"):
        self._configure(f'[sources.erp]\n{source}\n[sources.erp.pull]\nurl = "{self._server.url}{path}"\n{pull}')

    def run(self, since=None):
        return pull.pull("erp", "test", since)

    def counts(self, since=None):
        """Accepted, duplicate and rejected, of a run that must finish."""
        run = self.run(since)
        assert run.outcome == "succeeded", run.message
        return run.accepted, run.duplicate, run.rejected

    def failure(self):
        run = self.run()
        assert run.outcome == "failed"
        return run.message

    @property
    def quantities(self):
        """Of the current trades, by their number."""
        trades = self._api.all("/trades", sourceSystem="erp")
        return {int(each["sourceRecordId"][2:]): each["payload"]["quantityMt"] for each in trades}

    @property
    def landed(self):
        return sorted(self.quantities)

    @property
    def cursor(self):
        return "".join(PullCursor.objects.values_list("value", flat=True)).replace("+00:00", "Z")
