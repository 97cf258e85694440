"""Write files safely: each appears whole or not at all, and never in the place of an input."""

import os
import shutil
import stat
import sys
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from featwright.errors import InputError

STDIN = "-"
_PREFIX = ".featwright-"


def check_output(path: Path | None, inputs: Iterable[str | Path] = ()) -> None:
    """Refuse an output that cannot be written or is also an input. None is standard output."""
    if path is not None:
        path = path.expanduser()
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file.")
        if not path.parent.is_dir():
            raise InputError(f"{path} cannot be written: there is no folder {path.parent}.")
        if not _is_device(path) and not os.access(path.resolve().parent, os.W_OK):
            raise InputError(f"{path} cannot be written: its folder is read-only.")
    read = (sys.stdin if str(each) == STDIN else Path(each).expanduser() for each in inputs)
    if (written := _identity(path or sys.stdout)) and written in map(_identity, read):
        name = path or "Standard output"
        raise InputError(f"{name} is an input, and is never written over. Give another name.")


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path to write to, and move that file to `path` if all goes well.

    It lies in the same folder, and so gets that folder's rights. A temporary folder would give it
    the owner's alone.
    """
    target = Path(path).expanduser()
    check_output(target)
    is_device = _is_device(target)
    try:
        with ExitStack() as stack:
            home = stack.enter_context(temporary_folder()) if is_device else target.resolve().parent
            temporary = home / f"{_PREFIX}{uuid.uuid4().hex[:12]}"
            stack.callback(temporary.unlink, missing_ok=True)
            if not is_device and target.exists():
                _create_like(temporary, target.stat())
            yield temporary
            if is_device:
                with temporary.open("rb") as source, target.open("wb") as sink:
                    shutil.copyfileobj(source, sink)
            else:
                if target.exists():  # the owner's own rights were widened, to write it
                    temporary.chmod(temporary.stat().st_mode & (target.stat().st_mode | 0o077))
                temporary.replace(target.resolve())
    except OSError as error:
        raise InputError(f"{target} cannot be written: {error.strerror}.") from error


def _create_like(path: Path, old: os.stat_result) -> None:
    """Make an empty file that nobody can read who cannot read the old one."""
    path.touch(0o600, exist_ok=False)
    with suppress(OSError, AttributeError):  # not ours to give, or Windows
        os.chown(path, -1, old.st_gid)
    shares_group = path.stat().st_gid == old.st_gid
    path.chmod((old.st_mode & (0o777 if shares_group else 0o707)) | 0o600)


@contextmanager
def temporary_folder(within: Path | None = None) -> Iterator[Path]:
    """Make a folder that is removed afterwards, by default within the system's temporary one."""
    with ExitStack() if within else blamed_on_temporary_folder():
        folder = tempfile.TemporaryDirectory(dir=within, prefix=_PREFIX)
    with folder as name:
        yield Path(name)


@contextmanager
def blamed_on_temporary_folder(*others: type[Exception]) -> Iterator[None]:
    """Report an OSError, or one of `others`, as a fault of the system's temporary folder."""
    failures: tuple[type[Exception], ...] = (OSError, *others)
    try:
        yield
    except failures as error:
        raise InputError(
            f"The system's temporary folder cannot be written: {reason_of(error)}. Make room in "
            "it, or name another in the variable TMPDIR."
        ) from error


def reason_of(error: Exception) -> str:
    """The system's reason for a failure, such as "No space left on device"."""
    return getattr(error, "strerror", None) or str(error).partition("\n")[0]


def _identity(file: Any) -> tuple[int, int] | None:
    """Identify a regular file, alike under any name and for a stream that is open on it."""
    with suppress(OSError, ValueError, AttributeError):
        status = file.stat() if isinstance(file, Path) else os.fstat(file.fileno())
        return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
    return None


def _is_device(path: Path) -> bool:
    """Whether it is a device or a pipe, such as /dev/null, to be written to and never replaced."""
    return path.exists() and not path.is_file()
