import re
import shutil

from samples import ASSETS, REPOSITORY


def test_the_snippets_of_the_manual_run(tmp_path, monkeypatch):
    page = (REPOSITORY / "docs/python.md").read_text(encoding="utf-8")
    snippets = re.findall(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    assert len(snippets) >= 3
    shutil.copy(ASSETS / "sysupgrade.bin", tmp_path)
    monkeypatch.chdir(tmp_path)
    exec("\n".join(snippets), {})  # noqa: S102
    assert (tmp_path / "patched.bin").is_file()
