"""The `beliefd` command. Each subcommand imports what it needs, so that help comes at once."""

import dataclasses
import gc
import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from beliefd import logs
from beliefd.settings import SETTINGS, Settings, SetupError, is_loopback, load_settings, variable_of

Command = Callable[..., None]
# Any user of the machine could read a flag.
WITHOUT_FLAGS = ("write_keys", "read_keys")


def _flag(name: str) -> Callable[[Command], Command]:
    field, flag = SETTINGS[name], name.replace("_", "-")
    return click.option(
        f"--{flag}/--no-{flag}" if isinstance(field.load_default, bool) else f"--{flag}",
        envvar=variable_of(name),
        default=None if field.load_default == () else field.load_default,
        help=field.metadata["help"],
        show_default=True,
        show_envvar=True,
        multiple=name == "load",
        type=click.Path() if name == "load" else None,
    )


def _every_flag(command: Command) -> Command:
    for name in reversed(SETTINGS):
        command = command if name in WITHOUT_FLAGS else _flag(name)(command)
    return command


@click.group()
@click.version_option(package_name="beliefd")
def main() -> None:
    """Exact reasoning under uncertainty, over HTTP."""


@main.command()
@_every_flag
def serve(**flags: Any) -> None:
    """Migrate the database and answer requests.

    BELIEFD_WRITE_KEYS and BELIEFD_READ_KEYS hold comma-separated bearer keys.
    """
    try:
        settings = load_settings(**flags)
    except SetupError as error:
        raise click.UsageError(str(error)) from None
    if not settings.keys and not is_loopback(settings.host):
        raise click.ClickException(
            f"With no keys, anyone who can reach {settings.host} could read and delete every model. "
            "Set BELIEFD_WRITE_KEYS, or listen on 127.0.0.1."
        )
    # Now, rather than after a minute of compiling. It is asked again just before listening.
    _free_port(settings)
    # Workers and their threads already share out the cores. Read when NumPy is imported.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Starting makes little garbage, and looking for it would take a fifth of the time.
    gc.disable()
    with _metrics_folder():
        from prometheus_client.multiprocess import mark_process_dead

        from beliefd.serving import Master

        # What is safe to fork is imported once for all.
        for module in ("beliefd.engine.warm_up", "beliefd.store.schema", "flask_smorest"):
            import_module(module)
        _start_log(settings)
        _in_child(partial(_prepare, settings))
        gc.freeze()
        gc.enable()
        Master(
            partial(_app_for_worker, settings),
            dataclasses.replace(settings, port=_free_port(settings)),
            worker_exit=_close_database,
            child_exit=lambda _master, worker: mark_process_dead(worker.pid),
        ).run()


@main.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@_flag("database")
def backup(file: Path, database: str) -> None:
    """Copy the whole store to a new FILE, even while it is being served."""
    from beliefd.store.backup import back_up
    from beliefd.store.database import Database

    if file.exists() or not file.parent.is_dir():
        raise click.ClickException(f"Name a new file in a folder that exists. {file} is not one.")
    with _in_one_line(Settings(database=database)):
        click.echo(f"Backed up {back_up(Database(database), file):,} versions to {file}.")


@main.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@_flag("database")
def restore(file: Path, database: str) -> None:
    """Fill an empty database, SQLite or Postgres, from a backup FILE."""
    from beliefd.store import backup
    from beliefd.store.database import Database

    with _in_one_line(Settings(database=database)):
        target = Database(database)
        click.echo(f"Restored {backup.restore(file, target):,} versions to {target}.")
        target.close()


@main.command("warm-up")
def warm_up() -> None:
    """Compile every kernel now, so that the first start is quick."""
    from beliefd.warming import warm_kernels

    logs.configure(secrets=())
    warm_kernels()


def _prepare(settings: Settings) -> None:
    """What must happen once, however many workers there are."""
    from beliefd import loading, startup, warming

    with _in_one_line(settings):
        startup.migrate_database(settings)
        gc.enable()  # Loading may make plenty of garbage.
        warming.warm_kernels(warming.FIRST)
        loading.load_folders(settings)


def _app_for_worker(settings: Settings) -> Any:
    gc.disable()
    from beliefd.app import build_app
    from beliefd.startup import warm_polars
    from beliefd.warming import warm_first_kernels

    warm_polars()
    app = build_app(settings)
    warm_first_kernels()  # Last, since it may set both cores compiling.
    return app


def _close_database(_master: Any, worker: Any) -> None:
    if worker.booted:
        worker.app.flask_app.services.store.database.close()


def _in_child(job: Callable[[], None]) -> None:
    """So that the master, which forks the workers, never loads polars. Exits if the job fails."""

    def run() -> None:
        try:
            job()
        except click.ClickException as error:
            error.show()
            sys.exit(error.exit_code)

    child = multiprocessing.get_context("fork").Process(target=run)
    child.start()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        child.join()
    finally:
        child.kill()
    if (code := child.exitcode or 0) < 0:
        raise click.ClickException(f"The start was ended by {signal.Signals(-code).name}. Is memory short?")
    if code:
        sys.exit(code)


def _free_port(settings: Settings) -> int:
    from beliefd.serving import free_port

    try:
        return free_port(settings.host, settings.port)
    except OSError as error:
        raise click.ClickException(
            f"Cannot listen on {settings.host} port {settings.port}: {error.strerror}. See --host and --port."
        ) from None


@contextmanager
def _metrics_folder() -> Iterator[None]:
    """prometheus_client looks for this when it is imported."""
    master = os.getpid()
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder = tempfile.mkdtemp(prefix="beliefd-metrics-")
    try:
        yield
    finally:
        # Workers leave through here too.
        if os.getpid() == master:
            shutil.rmtree(folder, ignore_errors=True)


def _start_log(settings: Settings) -> None:
    from beliefd.store.urls import passwords_in

    logs.configure([*settings.keys, *passwords_in(settings.database)])


@contextmanager
def _in_one_line(settings: Settings) -> Iterator[None]:
    """Starts the log, and tells what an operator can fix without a traceback."""
    from beliefd.startup import failures_explained

    _start_log(settings)
    try:
        with failures_explained(settings):
            yield
    except SetupError as error:
        raise click.ClickException(str(error)) from None
