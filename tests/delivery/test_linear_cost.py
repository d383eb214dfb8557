"""The comparisons that run on the event loop read each list item a constant number of times."""

import json

from kustodian.delivery.model.field_managers import TakeoverScope
from kustodian.delivery.model.paths import find_changed_paths
from kustodian.delivery.ssa.preserved_fields import find_conflicting_manager
from kustodian.delivery.ssa.takeover import plan_takeover, simulate_apply


class CountingString(str):
    """Counts the comparisons of all instances."""

    comparison_count = 0
    __hash__ = str.__hash__

    def __eq__(self, other):
        CountingString.comparison_count += 1
        return super().__eq__(other)


def count_comparisons(item_count):
    """Remove half of `item_count` list items that kubectl owns, and count the comparisons of names."""

    def make_widget(indexes):
        items = [{"name": CountingString(index)} for index in indexes]
        return {"apiVersion": "example.com/v1", "metadata": {}, "items": items}

    live, body = make_widget(range(item_count)), make_widget(range(item_count // 2, item_count + 1))
    fields = {f"k:{json.dumps(item)}": {".": {}, "f:name": {}} for item in live["items"]}
    entry = {"manager": "kubectl-edit", "operation": "Update", "fieldsV1": {"f:items": fields}}
    live["metadata"]["managedFields"] = [entry]
    CountingString.comparison_count = 0

    takeover = plan_takeover(live, body, "kustodian/a/b", TakeoverScope.KUBECTL, ())
    assert simulate_apply(live, body, takeover, "kustodian/a/b")["items"] == body["items"]
    changed_paths = list(find_changed_paths(live["items"], body["items"], ("items",)))
    assert find_conflicting_manager(live, changed_paths, "kustodian/a/b") == "kubectl-edit"
    return CountingString.comparison_count


def test_comparisons_grow_linearly_with_list_length():
    assert count_comparisons(1000) < 11 * count_comparisons(100)
