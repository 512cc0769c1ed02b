import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from bunkerflow.database.group_commit import GroupCommit
from tests.support.programs import eventually


@pytest.mark.parametrize("fails", [False, True])
def test_callers_who_arrive_during_a_commit_share_the_next_and_its_outcome(fails):
    groups, may_finish = [], threading.Event()

    def commit(items):
        groups.append(sorted(items))
        assert may_finish.wait(30)
        if fails and len(groups) == 2:
            raise OSError("the database is away")
        return [-item for item in items]

    together = GroupCommit(commit)
    with ThreadPoolExecutor(4) as pool:
        first = pool.submit(together.submit, [1])
        eventually(lambda: groups)
        later = [pool.submit(together.submit, items) for items in ([2, 3], [4], [5, 6])]
        eventually(lambda: len(together._gathering.items) == 5)
        assert not first.done()
        may_finish.set()

    assert (groups, first.result()) == ([[1], [2, 3, 4, 5, 6]], [-1])
    if fails:
        assert all(isinstance(each.exception(), OSError) for each in later)
    else:
        assert [each.result() for each in later] == [[-2, -3], [-4], [-5, -6]]
    assert together.submit([7]) == [-7]
