"""The progress of several named stages."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

from livefeat.display.console import say


@contextmanager
def stage_bars(names: Iterable[str]) -> Iterator[Callable[[str, float], None]]:
    """Give a function that takes a stage and its share done. In a pipe or a file, each tenth is a plain line."""
    console = Console(stderr=True)
    tenths: dict[str, int] = {}
    bars = Progress(*Progress.get_default_columns(), TimeElapsedColumn(), console=console, refresh_per_second=1)
    tasks = {name: bars.add_task(name, start=False, total=1) for name in names}

    def report(name: str, share: float) -> None:
        bars.start_task(tasks[name])
        bars.update(tasks[name], completed=share)
        if not console.is_terminal and int(10 * share) > tenths.get(name, -1):
            tenths[name] = int(10 * share)
            say(f"{name}: {share:.0%}", error=True)

    if console.is_terminal:
        with bars:
            yield report
    else:
        yield report
