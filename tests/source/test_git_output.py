"""`run_git` returns all of git's output, however the operator's thread is scheduled."""

import select
import time

from kustodian.source.git.command import build_isolated_environment, run_git


def test_output_that_follows_a_poll_timeout_is_not_lost(monkeypatch):
    create_poller = select.poll

    class DescheduledPoller:
        """Times out once, and returns only after git has had the time to exit."""

        def __init__(self):
            self._poller = create_poller()
            self.register, self.unregister = self._poller.register, self._poller.unregister

        def poll(self, timeout):
            self.poll = self._poller.poll
            time.sleep(0.5)
            return []

    monkeypatch.setattr(select, "poll", DescheduledPoller)
    assert (
        run_git(["-c", "alias.slow=!sleep 0.1; echo refs", "slow"], build_isolated_environment()) == "refs\n"
    )
