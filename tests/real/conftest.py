import subprocess
import sys

import pytest
from helpers import SHARED


@pytest.fixture(scope="session")
def specimens(tmp_path_factory):
    """One whole and one central fly brain in any pose, with their true labels and points."""
    folder = tmp_path_factory.mktemp("specimens")
    tool = SHARED / "tools" / "make_specimens.py"
    subprocess.run([sys.executable, tool, folder, "--seeds", "7", "--any-pose"], check=True)
    return folder
