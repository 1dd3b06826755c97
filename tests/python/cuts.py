"""Truncates the command's inputs."""

import re

import numpy as np


def assert_no_cut_is_misread(command, files, words, result):
    """Cut anywhere, each file is refused as truncated, or has lost nothing that counts."""
    whole = result(command(*words))
    for file in files:
        content, refusals = file.read_bytes(), 0
        size = len(content)
        # A composite transform that ends between two of its parts is a whole file.
        ends = re.finditer(b"\n(?!#Transform [2-9])", content)
        lines = [end.end() for end in ends if content.isascii()]
        cuts = {0, 20, 300, size // 4, size // 2, size * 7 // 8, size - 40, size - 9, size - 2}
        for cut in sorted(cut for cut in cuts.union(lines[-7:]) if 0 <= cut < size):
            file.write_bytes(content[:cut])
            before = command.files()
            done = command.run(*words)
            case = f"{file} cut to {cut} of {size} bytes: {done.stderr}"
            if done.returncode == 0:
                assert np.array_equal(result(command(*words)), whole), case
            else:
                refusals += 1
                message = done.stderr.rpartition("voxkiln: ")[2]
                assert done.returncode == 1 and command.files() == before, case
                assert message.startswith("in") and "truncated" in message, case
        assert refusals
        file.write_bytes(content)
