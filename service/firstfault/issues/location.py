"""Where the store and its key are. This loads no database library, so settings can be checked without one."""

import os
import secrets
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from firstfault.config.secrets import read_file, resolve
from firstfault.config.service import OFF, Config
from firstfault.errors import ConfigError
from firstfault.issues.pseudonyms import Pseudonyms

FILE_NAME = "issues.sqlite"
MIN_SECRET_CHARS = 16


class Location(NamedTuple):
    file: Path | None
    url: str
    """Of PostgreSQL. It may hold a password, so messages use `label`."""
    key: str | None

    @property
    def label(self) -> str:
        if self.file:
            return str(self.file)
        return "postgresql://" + self.url.partition("://")[2].rpartition("@")[2].partition("?")[0]

    def require_key(self) -> None:
        if self.key is None and self.file is None:
            raise ConfigError("store_key: a PostgreSQL store needs one secret, which all that use it share")

    def pseudonyms(self) -> Pseudonyms:
        """Returns the hashes under `store_key`, or else under a key that is made beside the file."""
        self.require_key()
        return Pseudonyms(self.key or _key_in(Path(f"{self.file}.key")))


def locate(config: Config) -> Location:
    """Returns the store that the settings name, having touched nothing. Raises ConfigError."""
    if config.store == OFF:
        raise ConfigError("store: it is off; name one with --store")
    key = None if config.store_key is None else resolve(config.store_key, "store_key")
    if key is not None and len(key) < MIN_SECRET_CHARS:
        raise ConfigError(f"store_key: it needs {MIN_SECRET_CHARS} characters or more, or ids could be guessed")
    given = config.store or str(Path(config.data_dir, FILE_NAME))
    place = resolve(given, "store") if "${" in given else given
    scheme, is_url, _ = place.partition("://")
    if not is_url:
        if Path(place).is_dir():
            raise ConfigError(f"store: {place} is a folder; name a file in it, such as {FILE_NAME}")
        return Location(Path(place), "", key)
    if scheme not in ("postgresql", "postgres"):
        raise ConfigError("store: give the path of a SQLite file, or a postgresql:// URL")
    if not find_spec("psycopg"):
        raise ConfigError("store: PostgreSQL needs the extra; install firstfault[postgres]")
    return Location(None, place, key)


def _key_in(path: Path) -> str:
    if not path.exists():
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # The key appears whole and private, and if two processes race, both use the winner's.
            with NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
                draft.write(secrets.token_hex(32) + "\n")
                draft.flush()
                os.fsync(draft.fileno())
                os.link(draft.name, path)
        except OSError as error:
            raise ConfigError(f"store: cannot write {path}: {error.strerror}; mend that, or set store_key") from error
    if len(key := read_file(str(path)).decode(errors="replace").strip()) < MIN_SECRET_CHARS:
        raise ConfigError(f"store: {path} holds no key; restore it, or remove it to have a new one made")
    return key
