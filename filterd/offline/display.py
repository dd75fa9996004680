"""Shows a scan to a person: a progress bar on standard error, and the results on standard output."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.progress import Progress as Bar
from rich.text import Text

from filterd.core.events import Summary
from filterd.core.timeline import TimelineSpan
from filterd.offline.scan import Progress, ScanItem, ScanSpans


def show(names: Sequence[str], items: Iterable[tuple[int, ScanItem]]) -> None:
    out, err = Console(soft_wrap=True), Console(stderr=True)
    columns = TextColumn("Scanning"), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    blocks: dict[int, list[TimelineSpan]] = {}
    shares: dict[int, float] = {}
    totals = {"allowed": 0, "blocked": 0, "not judged": 0}
    # No refresh thread: the scan forks.
    with Bar(
        *columns,
        console=err,
        auto_refresh=False,
        transient=True,
        redirect_stdout=out.is_terminal,
        disable=not err.is_terminal,
    ) as bar:
        task = bar.add_task("", total=len(names))
        for number, item in items:
            match item:
                case Progress():
                    shares[number] = item.share or 0
                case ScanSpans():
                    blocks[number] = [span for span in item.spans if span.kind in ("block", "mute")]
                case Summary():
                    shares.pop(number, None)
                    totals["not judged" if item.error else "blocked" if item.blocked else "allowed"] += 1
                    (err if out.is_terminal and err.is_terminal else out).print(
                        _result(names[number], item, blocks.pop(number, [])), soft_wrap=True
                    )
                case _:
                    continue
            bar.update(task, completed=sum(totals.values()) + sum(shares.values()), refresh=True)
    if len(names) > 1:
        out.print(", ".join(f"{count} {word}" for word, count in totals.items()), highlight=False)


def _result(name: str, summary: Summary, blocks: Sequence[TimelineSpan]) -> Text:
    name = "".join(character if character.isprintable() else "?" for character in name)
    if summary.error:
        text = Text.assemble(("error", "bold yellow"), f"  {name}: {summary.error}")
    else:
        facts = ", ".join(filter(None, [_clock(summary.duration), summary.genre]))
        colour = "bold red" if summary.blocked else "bold green"
        text = Text.assemble((summary.verdict, colour), f"  {name} ({facts})")
    for start, end in summary.blocked:
        within = (block for block in blocks if start <= block.start < end and block.kind == "block")
        reasons = {block.name: _why(block) for block in sorted(within, key=lambda b: b.cause["score"] or 0)}
        text.append(f"\n       {_clock(start)} to {_clock(end)}  {'; '.join(reasons.values())}")
    for start, end in summary.muted:
        words = dict.fromkeys(
            each.name for each in blocks if each.kind == "mute" and start <= each.start < end
        )
        text.append(f"\n       {_clock(start)} to {_clock(end)}  muted: {', '.join(words)}")
    return text


def _why(block: TimelineSpan) -> str:
    score, label = block.cause["score"], block.cause["label"]
    if score is None:
        return block.name
    named = "" if label in (None, block.name) else f"{label}, "
    return f"{block.name} ({named}score {score:.2f})"


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return (f"{hours}:{minutes:02}" if hours else str(minutes)) + f":{tenths / 10:04.1f}"
