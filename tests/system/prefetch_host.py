"""prefetch_host.py LIBRARY MODULE_TEXT PATH...: prefetches through the C API, and says what that took."""

import ctypes
import json
import os
import stat
import sys
from contextlib import suppress

PENDING = 1


def count_sockets() -> int:
    count = 0
    for name in os.listdir("/proc/self/fd"):
        with suppress(OSError):
            count += int(name) > 2 and stat.S_ISSOCK(os.stat(int(name)).st_mode)
    return count


def main() -> None:
    library, text, *paths = sys.argv[1:]
    perch = ctypes.CDLL(library)
    perch.perch_last_error.restype = ctypes.c_char_p
    client = ctypes.c_void_p()
    assert perch.perch_open(None, ctypes.byref(client)) == 0
    assert perch.perch_prefetch_module(client, text.encode(), ctypes.c_size_t(len(text)), None) == 0
    for path in paths:
        assert perch.perch_prefetch(client, path.encode()) == 0

    counts = (ctypes.c_uint64 * 4)()
    threads = sockets = 0
    while (status := perch.perch_prefetch_wait(client, ctypes.c_int64(2), counts)) == PENDING:
        threads = max(threads, len(os.listdir("/proc/self/task")))
        sockets = max(sockets, count_sockets())
    seen = {
        "counts": dict(zip(["pending", "compiled", "cached", "failed"], counts[:], strict=True)),
        "error": perch.perch_last_error().decode(),
        "statuses": [status, perch.perch_prefetch_wait(client, ctypes.c_int64(-1), None)],
        "most_threads": threads,
        "most_sockets": sockets,
    }
    perch.perch_close(client)
    print(json.dumps(seen))


if __name__ == "__main__":
    main()
