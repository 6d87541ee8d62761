"""What a code hash and a signature see."""

import pytest

from commonview.errors import InputError
from commonview.sources import Code
from commonview.study.signatures import Signatures

HELPER = 'def f():\n    """Old words."""\n    return 1\n'


@pytest.mark.parametrize(
    ("statement", "helper"),
    [
        ("from .helper import f", "helper.py"),
        ("from . import helper", "helper.py"),
        ("import helper as h", "helper.py"),
        ("from helper import *", "helper.py"),
        ("import os, tools.deep.helper", "tools/deep/helper.py"),
        ("import tools.other", "tools/__init__.py"),
        ("from tools import (\n    helper,\n)", "tools/helper.py"),
        ("def g():\n    try:\n        import helper\n    finally: ...", "helper.py"),
        ("import importlib; importlib.import_module('helper')", "helper.py"),
    ],
)
def test_a_hash_follows_imports_and_ignores_words(statement, helper, tmp_path):
    def digest(source):
        (tmp_path / helper).write_text(source)
        return Code().digest(f"{tmp_path}/mine.py:Mine")

    (tmp_path / helper).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / "mine.py").write_text(statement)
    assert digest(HELPER) == digest("# New\n\n" + HELPER.replace("Old", "New"))
    assert digest(HELPER) != digest(HELPER.replace("1", "2"))


def test_a_hash_follows_the_one_export_that_is_used(tmp_path, monkeypatch):
    (tmp_path / "lazy").mkdir()
    (tmp_path / "lazy/__init__.py").write_text(
        "if TYPE_CHECKING:\n from .a import A\n from .b import B"
    )
    (tmp_path / "mine.py").write_text("from lazy import A")
    hashes = []
    for a, b in ((1, 1), (1, 2), (2, 2)):
        (tmp_path / "lazy/a.py").write_text(f"A = {a}")
        (tmp_path / "lazy/b.py").write_text(f"B = {b}")
        hashes.append(Code().digest(f"{tmp_path}/mine.py:Mine"))
    assert hashes[0] == hashes[1] != hashes[2]


def test_a_signature_is_the_real_one_and_follows_edits_and_survives_a_damaged_cache(
    tmp_path, monkeypatch
):
    def signature():
        with Signatures() as signatures:
            return signatures.of("dataset", f"{tmp_path}/mine.py:build")

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    source = "print('noise')\nopen(__file__ + '.log', 'a').write('x')\n"
    source += "def build(seed, n, rate=1 / 20): ..."
    (tmp_path / "mine.py").write_text(source)
    assert signature().defaults["rate"] == 0.05 and signature().required == ["n"]
    assert (tmp_path / "mine.py.log").read_text() == "x"
    for file in (tmp_path / "commonview").iterdir():
        file.write_bytes(
            file.read_bytes().replace(b"0.05", b"0.07")[: 5000 if "1" in file.name else 9]
        )
    assert signature().defaults["rate"] == 0.05
    (tmp_path / "mine.py").write_text(source.replace("20", "8"))
    assert signature().defaults["rate"] == 0.125
    (tmp_path / "mine.py").write_text("def build(:")
    with pytest.raises(InputError, match="SyntaxError"):
        signature()
