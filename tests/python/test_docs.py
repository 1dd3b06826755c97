"""The Python examples in the docs run."""

import re
from pathlib import Path

import pytest

PAGES = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("job", ["registration", "segmentation", "nufft", "python", "files"])
def test_the_example_on_each_jobs_page(job, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (example,) = re.findall(r"```python\n(.*?)```", (PAGES / f"{job}.md").read_text("utf-8"), re.S)
    assert "assert" in example
    exec(example, {})
