"""Downloading large files over connections that break, from servers that ask for patience."""

import hashlib
import time
from pathlib import Path

from soundfold import __version__
from soundfold.core.errors import InputError
from soundfold.core.progress import log

TRIES = 6  # in a row, without a new byte
FIRST_PAUSE, LONGEST_PAUSE = 2, 600  # seconds; it doubles
SECONDS_OF_SILENCE = 60
PASSING = (408, 425, 429, 500, 502, 503, 504)


def download(url: str, path: Path, *, md5: str = "", tries: int = TRIES) -> Path:
    """Fetch `url` into `path`, going on from what an earlier call left there. With a wrong `md5`, it is discarded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    for _ in range(2):  # the damage may be from one transfer
        _complete(url, path, tries)
        with open(path, "rb") as file:
            if not md5 or hashlib.file_digest(file, "md5").hexdigest() == md5:
                return path
        path.unlink()
    raise InputError(f"{url}: its md5 was not {md5}, twice, so it was discarded.")


def _complete(url: str, path: Path, tries: int) -> None:
    import requests
    from urllib3.exceptions import InvalidHeader
    from urllib3.util import Retry

    path.touch()
    failures, most = 0, path.stat().st_size
    while True:
        try:
            return _fetch_rest(url, path)
        except requests.RequestException as error:
            failures, most = 1 if (size := path.stat().st_size) > most else failures + 1, max(most, size)
            answer = error.response
            if failures >= tries or (answer is not None and answer.status_code not in PASSING):
                raise InputError(f"{url}: could not be downloaded ({' '.join(str(error).split())[:300]}).") from None
            try:
                asked = Retry().parse_retry_after("0" if answer is None else answer.headers.get("Retry-After", "0"))
            except InvalidHeader:
                asked = 0
            pause = min(LONGEST_PAUSE, max(asked, FIRST_PAUSE * 2 ** (failures - 1)))
            log.info(f"{url}: interrupted; trying again in {pause:.0f} s")
            time.sleep(pause)


def _fetch_rest(url: str, path: Path) -> None:
    import requests
    from tqdm import tqdm

    start = path.stat().st_size
    headers = {"User-Agent": f"soundfold/{__version__}", "Accept-Encoding": "identity"}
    with requests.get(
        url, headers=headers | ({"Range": f"bytes={start}-"} if start else {}), stream=True, timeout=SECONDS_OF_SILENCE
    ) as answer:
        if start and answer.status_code == 416:  # there is no more
            return
        answer.raise_for_status()
        start = start if answer.status_code == 206 else 0
        total = start + int(answer.headers.get("Content-Length", 0))
        with (
            open(path, "ab" if start else "wb") as file,
            tqdm(total=total or None, initial=start, unit="B", unit_scale=True, mininterval=1) as bar,
        ):
            for chunk in answer.iter_content(2**16):
                bar.update(file.write(chunk))
