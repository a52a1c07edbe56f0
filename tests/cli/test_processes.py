import os
import sys

import pytest

from gpulayout.cli.processes import forked_map

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="work is shared on Linux only")


def test_results_come_back_in_order_from_several_processes():
    results = forked_map(lambda job: (job, os.getpid()), range(11), 3)
    assert [job for job, _ in results] == list(range(11))
    assert len({process for _, process in results}) == 3


def test_the_share_of_a_child_that_dies_is_not_lost():
    parent = os.getpid()

    def work(job):
        return job if os.getpid() == parent else os._exit(1)

    assert forked_map(work, range(6), 2) == list(range(6))


def test_a_childs_error_is_raised_in_the_parent():
    with pytest.raises(ZeroDivisionError, match="by zero"):
        forked_map(lambda job: 1 / (job - 2), range(6), 2)
