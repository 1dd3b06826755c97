"""Runs the program in its arguments, and prints its seconds and its peak memory in bytes.

Linux counts a parent's memory in its child's peak, so the parent must be as small as this.
"""

import os
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    output_to_errors = [(os.POSIX_SPAWN_DUP2, 2, 1)]
    child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=output_to_errors)
    _, status, usage = os.wait4(child, 0)
    print(time.perf_counter() - start, 1024 * usage.ru_maxrss)
    sys.exit(status != 0)
