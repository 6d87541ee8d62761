import os
from pathlib import Path

# Tests run side by side, and their matrices are small.
for library in ("OMP", "OPENBLAS", "MKL"):
    os.environ.setdefault(f"{library}_NUM_THREADS", "1")
os.environ["XDG_CACHE_HOME"] = str(Path(__file__).parents[1] / ".tests_cache")

import pytest  # noqa: E402
from helpers import ROOT, Project  # noqa: E402
from hypothesis import settings  # noqa: E402

settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    """A data mirror with the real files, from COMMONVIEW_DATA or beside the checkout."""
    folder = ROOT / os.environ.get("COMMONVIEW_DATA", "../shared/data")
    if not folder.is_dir():
        pytest.skip("needs the real datasets; point COMMONVIEW_DATA at a mirror of them")
    return folder.resolve()


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "a project")
