"""A file that is being replaced is never more readable than it was."""

import pytest

from featwright.atomic_write import atomic_path


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o400, 0o664])
def test_the_new_file_has_the_old_ones_mode_from_the_start(mode, tmp_path):
    path = tmp_path / "plan.json"
    path.write_text("old")
    path.chmod(mode)
    with atomic_path(path) as temporary:
        temporary.write_text("new")
        assert temporary.stat().st_mode & 0o077 == mode & 0o077
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", mode)
