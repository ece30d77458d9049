"""What an earlier repair left: an interrupted transaction, or a restart that is owed."""

import pytest

from plugins.module_utils._errors import Refused
from plugins.module_utils._host.snapshot import SnapshotHost
from plugins.module_utils._repair import journal as journals
from tests.support.engine import repair


def test_an_interrupted_transaction_is_not_settled_without_an_approval(tree):
    root = tree({"/etc/hostname": "a\n"})
    journals.begin(SnapshotHost(str(root)), "cut-short", [], {})
    with pytest.raises(Refused, match="no plan is approved"):
        repair(root, checks="proxy", plan=["none"])
    assert repair(root, checks="proxy", plan=["unfinished"])["changed"]
