"""Runs a command, and writes its wall time, CPU time and peak memory in MiB to a file.

Linux includes the parent's memory in a child's peak, so the parent must be a minimal process.
"""

import os
import sys
import time

if __name__ == "__main__":
    report_path, *command = sys.argv[1:]
    started_at = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    seconds = time.perf_counter() - started_at
    with open(report_path, "w") as file:
        print(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, file=file)
    sys.exit(os.waitstatus_to_exitcode(status))
