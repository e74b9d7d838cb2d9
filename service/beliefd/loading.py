"""`--load FOLDER`: stores a folder's model files, each under its file's name."""

import gzip
import hashlib
import json
import logging
import pickle
import subprocess
import sys
import zlib
from contextlib import closing
from functools import partial
from logging.handlers import BufferingHandler
from pathlib import Path
from urllib.parse import parse_qs

from beliefd.api.uploads import read_model
from beliefd.caller import as_program
from beliefd.errors import Problem, TooLarge
from beliefd.model.names import first_repeat, quoted
from beliefd.resources import EXAMPLES
from beliefd.settings import Settings, SetupError
from beliefd.store.replays import Safeguards
from beliefd.store.store import Store
from beliefd.warming import run_warm

# Only options can say what these are, and without any they are taken to be data, such as cases.
TABLE_SUFFIXES = {".csv", ".tsv", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".jsonl", ".ndjson"}
NETWORK_SUFFIXES = {".bif", ".xml", ".xmlbif", ".bifxml", ".xdsl", ".net", ".dne", ".uai"}
MODEL_SUFFIXES = {".json", ".arff", *NETWORK_SUFFIXES, *TABLE_SUFFIXES}

log = logging.getLogger(__name__)


def load_folders_apart(settings: Settings) -> None:
    """In a new process. Reading a table starts polars's threads, after which ours could not safely fork."""
    if not _folders(settings):
        return
    child = subprocess.run(
        **as_program(__name__),
        input=pickle.dumps(settings),
        stdout=subprocess.PIPE,
        check=False,
    )
    if child.returncode:
        raise SetupError(f"Loading the folders ended with exit code {child.returncode}.")
    logged, failure = json.loads(child.stdout)
    for level, message in logged:
        log.log(level, "%s", message)
    if failure:
        raise SetupError(failure)


def _load_for_parent() -> None:
    kept, failure = BufferingHandler(capacity=sys.maxsize), None
    logging.basicConfig(handlers=[kept])
    log.setLevel(logging.INFO)
    try:
        load_folders(pickle.load(sys.stdin.buffer))
    except (SetupError, OSError) as error:
        failure = str(error)
    print(json.dumps([[(record.levelno, record.getMessage()) for record in kept.buffer], failure]))


def _folders(settings: Settings) -> list[Path]:
    return [*map(Path, settings.load), *([EXAMPLES] if settings.examples else [])]


def load_folders(settings: Settings) -> None:
    if not (folders := _folders(settings)):
        return
    files = [path for folder in folders for path in sorted(folder.iterdir()) if _is_model(path)]
    if (repeat := first_repeat(_unzipped(path).stem for path in files)) is not None:
        raise SetupError(f"Two files would both be stored as {quoted(repeat)}. Rename one.")
    if not files:
        log.warning("There are no model files in %s", ", ".join(map(str, folders)))
    store = Store(settings.database)
    with closing(store.database):
        for path in files:
            try:
                run_warm(partial(_store_file, store, path, settings))
            except (Problem, OSError, EOFError, UnicodeError, zlib.error) as error:
                raise SetupError(f"Cannot load {path}: {error}") from None


def _store_file(store: Store, path: Path, settings: Settings) -> None:
    limits, options = settings.limits, _options_file(path)
    query = "&".join(options.read_text("utf-8-sig").strip().splitlines()) if options.exists() else ""
    with path.open("rb") if path == _unzipped(path) else gzip.open(path) as file:
        data = file.read(limits.body_bytes + 1)
    if len(data) > limits.body_bytes:
        raise TooLarge(f"It is over the limit of {limits.body_bytes:,} bytes.")
    upload = read_model(data, parse_qs(query, keep_blank_values=True), limits)
    loaded = hashlib.sha256(f"{query}\n".encode() + data).hexdigest()
    saved = store.versions.put(_unzipped(path).stem, upload, Safeguards(), loaded_file=loaded)
    if saved.created:
        log.info("Stored %s as %s", path, saved.version)
        for warning in upload.warnings:
            log.warning("%s: %s", path, warning)


def _is_model(path: Path) -> bool:
    suffix = _unzipped(path).suffix.lower()
    if path.name.startswith(".") or not path.is_file() or suffix not in MODEL_SUFFIXES:
        return False
    if suffix in TABLE_SUFFIXES and not _options_file(path).exists():
        log.info(
            "Skipped %s. To store it, put target=COLUMN, kind=network or kind=joint in %s",
            path,
            _options_file(path),
        )
        return False
    return True


def _unzipped(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def _options_file(path: Path) -> Path:
    return _unzipped(path).with_suffix(".options")


if __name__ == "__main__":
    _load_for_parent()
