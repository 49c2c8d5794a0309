"""The drop folder: a file is claimed, stored, then put in `stored/` or `refused/`.

Each step ends with a rename, so after a power cut the next pass carries on from there.
"""

import fcntl
import hashlib
import re
import signal
import time
import zipfile
from pathlib import Path

from stopewatch import sheets, warehouse
from stopewatch.actions.ingest import intake
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.site import Site
from stopewatch.system.clock import utc_now
from stopewatch.system.files import write_whole
from stopewatch.system.locks import locked
from stopewatch.warehouse import Row, notices
from stopewatch.warehouse.lab import files

# Lock files, and the names under which Excel, browsers and copy tools write before renaming.
_NOT_FOR_US = re.compile(
    r"[.~].*|.*(~|\.(tmp|temp|part|partial|filepart|crdownload|download))"
    r"|[0-9a-f]{8}|thumbs\.db|desktop\.ini",
    re.IGNORECASE | re.DOTALL,
)
# A stalled copy can end at `1.2` of `1.25`, so a file that looks cut short must rest longer.
CUT_SHORT_PATIENCE = 30


def collect(site: Site) -> list[int]:
    """Store the files that are completely written, and return their ids."""
    site.inbox.mkdir(exist_ok=True)
    settled = _settled(site)
    with locked(site.state / "inbox.lock"):
        left_by_a_crash = _files(site.inbox / ".claimed")
        file_ids = [_receive(site, path) for path in left_by_a_crash]
        for path, changed_ns in settled.items():
            if _changed_ns(path) == changed_ns:
                file_ids.append(_receive(site, _move(path, site.inbox / ".claimed" / path.name)))
    file_away(site)
    return [file_id for file_id in file_ids if file_id is not None]


def file_away(site: Site) -> None:
    """Move each received file to `stored/` or `refused/`, once the ingest flow has read it."""
    with locked(site.state / "inbox.lock"):
        for folder, file in _taken_in(site).items():
            for path in _files(folder):
                if not file or file["sha256"] != hashlib.sha256(path.read_bytes()).hexdigest():
                    # A stalled writer that still had it open has gone on, so read it again.
                    _move(path, _free_name(site, ".", path))
                elif file["state"] == "refused":
                    _refuse(site, path, file["reason"])
                else:
                    _move(path, _free_name(site, "stored", path))
            if not any(folder.iterdir()):
                folder.rmdir()


def _taken_in(site: Site) -> dict[Path, Row | None]:
    """Return each received file's folder with its row in the warehouse, unless it is pending."""
    folders = {int(folder.name): folder for folder in site.inbox.glob(".received/[0-9]*")}
    if not folders:
        return {}
    with warehouse.reading(site.database) as db:
        done = sorted(folders.keys() - set(files.pending(db)))
        return {folders[file_id]: files.get(db, file_id) for file_id in done}


def _settled(site: Site) -> dict[Path, int]:
    """Wait out the settling time, and return the finished files with their time of last change."""
    settle_seconds = site.settings.schedule.inbox_settle_seconds
    dropped = [path for path in _files(site.inbox) if not _NOT_FOR_US.fullmatch(path.name)]
    seen = {path: changed for path in dropped if (changed := _changed_ns(path))}
    rested_seconds = {path: abs(time.time() - changed / 1e9) for path, changed in seen.items()}
    time.sleep(max(0, settle_seconds - min(rested_seconds.values(), default=settle_seconds)))
    return {
        path: changed
        for path, changed in sorted(seen.items(), key=lambda item: item[1])
        if _is_finished(path, overdue=rested_seconds[path] > settle_seconds * CUT_SHORT_PATIENCE)
    }


def _is_finished(path: Path, *, overdue: bool) -> bool:
    try:
        with path.open("rb") as file:
            if _is_open_for_writing(file.fileno()):
                return False
            start = file.read(2)
            if start == b"PK":
                return overdue or zipfile.is_zipfile(file)
            if start == b"\xd0\xcf":  # An .xls file is a whole number of 512-byte sectors.
                return overdue or file.seek(0, 2) % 512 == 0
            file.seek(max(0, file.seek(0, 2) - 2))
            return overdue or file.read().rstrip(b"\0").endswith((b"\n", b"\r"))
    except OSError:
        return overdue


def _is_open_for_writing(descriptor: int) -> bool:
    """Ask Linux for a read lease, which it denies while any process has the file open to write."""
    if not hasattr(fcntl, "F_SETLEASE"):
        return False
    try:
        # A writer arriving during the lease is announced by a signal; SIGIO would end this process.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except OSError as error:
        # Any other error means that this user or file system has no leases.
        return isinstance(error, BlockingIOError)
    return False


def _receive(site: Site, path: Path) -> int | None:
    try:
        content = sheets.file_bytes(path)
    except (StopewatchError, PermissionError) as error:
        _refuse(site, path, str(error))
        return None
    file_id = intake.receive(site, content, _shown(path), who="drop folder", channel="inbox")
    _move(path, site.inbox / ".received" / str(file_id) / path.name)
    return file_id


def _refuse(site: Site, path: Path, reason: str) -> None:
    # Nobody is watching a screen when a dropped file is refused.
    with warehouse.transaction(site.database) as db:
        notices.queue(db, "failure", f"{_shown(path)} in the inbox was refused", reason)
    target = _free_name(site, "refused", path)
    write_whole(target.with_name(f"{target.name}.reason.txt"), f"{reason}\n".encode())
    _move(path, target)


def _free_name(site: Site, folder: str, path: Path) -> Path:
    # Cut, to leave room for what is added within a file system's 255 bytes.
    target = site.inbox / folder / f"{path.stem[:50]}{path.suffix[:10]}"
    if target.exists():
        return target.with_stem(f"{target.stem} {site.local(utc_now()):%Y-%m-%d %H%M%S.%f}")
    return target


def _shown(path: Path) -> str:
    return path.name.encode(errors="replace").decode()


def _files(folder: Path) -> list[Path]:
    # A link could lead to a file that whoever dropped it may not read.
    return [path for path in folder.glob("*") if path.is_file() and not path.is_symlink()]


def _changed_ns(path: Path) -> int | None:
    # Not the modification time, which a copy carries over from its source.
    try:
        return path.stat().st_ctime_ns
    except FileNotFoundError:
        return None


def _move(path: Path, target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    return path.rename(target)
