"""Keeps a running command's pages fresh: each study's report, the comparison and the workspace's index."""

import logging
import threading
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from lode_tune.errors import InputError, StudyError
from lode_tune.files import write_atomically
from lode_tune.report.comparison.files import (
    REMEDY,
    comparison_file,
    comparison_files,
    remove_tables,
    write_comparison,
    write_comparison_page,
)
from lode_tune.report.comparison.verdict import Ranking
from lode_tune.report.pages.cards import Card, has_content, is_finished, link, links_upwards, read_card
from lode_tune.report.pages.overwriting import refuse_to_overwrite
from lode_tune.report.pages.rendering import (
    Live,
    describe_progress,
    describe_time_left,
    plotly_script,
    write_page,
)
from lode_tune.report.pages.study_page import write_report
from lode_tune.report.pages.workspace_index import can_have_index, write_index
from lode_tune.results.folder import StudyFolder
from lode_tune.results.phrases import listed
from lode_tune.results.progress import StudyProgress
from lode_tune.results.records import now_ms
from lode_tune.results.snapshot import StudySnapshot

log = logging.getLogger(__name__)

TIME_SHARE = 0.01  # of one core, which the rewriting may use
SHORTEST_PAUSE = 2.0  # seconds
HEARTBEAT = 60.0  # seconds; a page is rewritten this often even without news, to show that the study lives


@dataclass
class _Followed:
    folder: StudyFolder
    news: tuple[Callable[[], StudySnapshot], StudyProgress] | None = None
    shown: object = None  # the `extent` at which its report was last written
    written_at: float = 0.0
    final: StudySnapshot | None = None

    def snapshot(self) -> StudySnapshot | None:
        """A copy, because the driver goes on recording while a page is made."""
        if self.final is not None or self.news is None:
            return self.final
        current = self.news[0]()
        selections = list(current.selections)  # first, so that the runs hold all that these refer to
        manifest = current.manifest.model_copy(update={"outcome": "unfinished", "error": None})
        return replace(
            current, manifest=manifest, runs=dict(current.runs), selections=selections, driven=True
        )

    def extent(self) -> object:
        """Differs whenever the report would, apart from the time left."""
        if self.final is not None or self.news is None:
            return self.final and self.final.state
        runs, progress = list(self.news[0]().runs.values()), self.news[1]
        tasks = sum(len(run.history) for run in runs)
        return progress.stage, progress.done, progress.total, progress.seconds_left is None, len(runs), tasks

    def keeps_report(self) -> bool:
        """A finished report stays true until there is something to train, whatever else goes wrong."""
        return self.news is None and is_finished(self.folder.report_file)

    def as_left(self) -> StudySnapshot | None:
        """The study once the command has stopped, or None if it never began."""
        if self.final is not None:
            return self.final
        with suppress(InputError, StudyError):
            snapshot = self.snapshot() or StudySnapshot.read(self.folder.path)
            return replace(snapshot, manifest=self.folder.read_manifest(), driven=False)
        return None


class LivePages:
    """A context manager for one command. `names` gives each study's name by label, None for a single study.

    A thread of its own does the writing. On leaving, however the command ended, the pages get their lasting
    form and a comparison gets its table files. The labels in `left_out` have outdated scores, which are shown
    nowhere but in their own reports. An earlier command's pages stay until there is news for them.
    """

    def __init__(
        self, workspace: Path, names: Mapping[str | None, str], left_out: Collection[str | None] = ()
    ) -> None:
        self._workspace = StudyFolder(workspace).path
        folders = {label: StudyFolder(self._workspace / name) for label, name in names.items()}
        self._studies = {label: _Followed(each) for label, each in folders.items() if label not in left_out}
        self._left_out = {
            str(label): each.report_file for label, each in folders.items() if label in left_out
        }
        self._first = next(iter(folders.values()))
        self._comparison = None if None in names else comparison_file(self._workspace, names)
        self._plotly_file = self._first.path / "plotly.min.js"
        self._pause = SHORTEST_PAUSE
        self._latest: StudyProgress | None = None
        self._news, self._closed = threading.Event(), threading.Event()
        self._ending = threading.Lock()
        self._thread = threading.Thread(target=self._keep_fresh, name="live pages", daemon=True)

    def __enter__(self) -> Self:
        if self._comparison:
            self._open_comparison(self._comparison)
        self._write_index()  # first, so that the other pages link to it
        for study in self._studies.values():
            self._write_placeholder(study.folder.report_file, "study", self._live("Starting."))
            study.written_at = time.monotonic()
        self._write_index()
        log.info("Follow it in a browser: %s", self._comparison or self._first.report_file)
        self._thread.start()
        return self

    def update(
        self, label: str | None, snapshot: Callable[[], StudySnapshot], progress: StudyProgress
    ) -> None:
        """Returns at once. `snapshot` is called later, from another thread."""
        self._studies[label].news = (snapshot, progress)
        self._latest = progress
        self._news.set()

    def ended(self, label: str | None, snapshot: StudySnapshot) -> None:
        """May be called from any thread, before or after the study's files are published."""
        with self._ending:
            self._studies[label].final = replace(snapshot, driven=False)
        self._news.set()

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        self._closed.set()
        self._news.set()
        self._thread.join()
        try:
            self._write_lasting_pages()
        except (OSError, InputError):
            if error is None:  # otherwise the first error is the one to report
                raise

    def _open_comparison(self, page: Path) -> None:
        refuse_to_overwrite(comparison_files(page), REMEDY)
        if self._shows_outdated_scores(page):
            remove_tables(page)  # at once, in case the command is killed
            page.unlink(missing_ok=True)
        self._write_placeholder(page, "comparison", self._live("Starting."))

    def _shows_outdated_scores(self, page: Path) -> bool:
        """Those of an entry that is newly left out, or whose study has been set aside to start afresh."""
        card = read_card(page)
        if card is None:
            return bool(self._left_out)
        gone = [each.folder for each in self._studies.values() if not each.folder.manifest_file.exists()]
        return any(link(page, report) not in card.left_out for report in self._left_out.values()) or any(
            link(page, folder.report_file) in card.members for folder in gone
        )

    def _keep_fresh(self) -> None:
        warned = False
        while True:
            self._news.wait(HEARTBEAT)
            self._news.clear()
            if self._closed.is_set():
                return
            started = time.thread_time()
            try:
                self._refresh()
            except Exception as error:  # a page must never stop a study
                if not warned:
                    log.warning("The live page could not be written, but the study goes on: %s", error)
                warned = True
            self._pause = max(SHORTEST_PAUSE, (time.thread_time() - started) / TIME_SHARE)
            if self._closed.wait(self._pause):
                return

    def _refresh(self) -> None:
        for study in self._studies.values():
            if self._closed.is_set():
                return
            extent = study.extent()
            due = study.final is None and time.monotonic() - study.written_at >= HEARTBEAT
            if extent != study.shown or due:
                self._refresh_report(study)
                study.shown, study.written_at = extent, time.monotonic()
        if self._comparison and (self._latest or not has_content(self._comparison)):
            self._refresh_comparison(self._comparison)
        self._write_index()

    def _refresh_report(self, study: _Followed) -> None:
        path, snapshot = study.folder.report_file, study.snapshot()
        if snapshot is None:
            self._write_placeholder(path, "study", self._live("Starting."))
        elif snapshot.state == "running" and study.news:
            text = f"{describe_progress(study.news[1])} {describe_time_left(self._latest or study.news[1])}"
            with self._ending:  # or this could replace a report that has just been published
                if study.final is None and is_finished(path):
                    write_report(snapshot, path)  # a live page never replaces a finished one
            write_report(snapshot, path, self._live_with_charts(text))
        elif snapshot.state != "finished" and not study.keeps_report():  # the driver publishes a finished one
            write_report(snapshot, path)

    def _refresh_comparison(self, page: Path) -> None:
        ranking = self._ranking({label: study.snapshot() for label, study in self._studies.items()})
        if ranking is None:
            self._write_placeholder(page, "comparison", self._live("Starting."))
            return
        running = {
            str(label): study.news[1]
            for label, study in self._studies.items()
            if study.news and not study.final
        }
        ended = sum(study.final is not None for study in self._studies.values())
        text = f"{ended} of {len(self._studies)} studies have ended."
        if self._latest:
            text += f" {describe_time_left(self._latest)}"
        stages = {label: describe_progress(progress) for label, progress in running.items()}
        write_comparison_page(
            ranking, page, self._live_with_charts(text), stages, list(self._left_out.values())
        )

    def _write_lasting_pages(self) -> None:
        snapshots = {label: study.as_left() for label, study in self._studies.items()}
        try:
            kept = False
            for label, study in self._studies.items():
                snapshot, report = snapshots[label], study.folder.report_file
                if snapshot is not None and snapshot.state == "finished":
                    if not is_finished(report):
                        write_report(snapshot, report)
                elif study.keeps_report():
                    kept = True
                elif snapshot is None:
                    self._write_placeholder(report, "study", None)
                else:
                    write_report(snapshot, report)
            # Without news, the comparison could only lose the results of those whose reports were kept.
            if self._comparison and (self._latest or not kept or not has_content(self._comparison)):
                self._write_lasting_comparison(self._comparison, self._ranking(snapshots))
            self._write_index()
        finally:
            self._plotly_file.unlink(missing_ok=True)

    def _write_lasting_comparison(self, page: Path, ranking: Ranking | None) -> None:
        if ranking:
            write_comparison(ranking, page, list(self._left_out.values()))
        else:
            self._write_placeholder(page, "comparison", None)

    def _live_with_charts(self, progress: str) -> Live:
        if not self._plotly_file.exists():
            write_atomically(self._plotly_file, plotly_script())
        return self._live(progress)

    def _live(self, progress: str) -> Live:
        patience = 3 * (2 * HEARTBEAT + self._pause)  # generous, as the reader's clock may differ from ours
        return Live(now_ms() + int(1000 * patience), progress, self._plotly_file)

    def _write_placeholder(self, page: Path, kind: Literal["study", "comparison"], live: Live | None) -> None:
        if has_content(page):
            return
        card = Card(kind=kind, title=page.parent.name, state="running" if live else "interrupted")
        if not live:
            card.answer = "The command stopped before any training began."
        if kind == "comparison":
            card.title = page.stem
            card.members = [link(page, study.folder.report_file) for study in self._studies.values()]
            card.left_out = [link(page, report) for report in self._left_out.values()]
            if not live and not self._studies:
                card.state, card.answer = "incomplete", f"There is no result for {listed(self._left_out)}."
        write_page("placeholder.html.j2", page, card, links_upwards(page, self._workspace), live)

    def _write_index(self) -> None:
        if can_have_index(self._workspace):
            write_index(self._workspace)

    def _ranking(self, snapshots: Mapping[str | None, StudySnapshot | None]) -> Ranking | None:
        started = {str(label): snapshot for label, snapshot in snapshots.items() if snapshot is not None}
        unstarted = [str(label) for label, snapshot in snapshots.items() if snapshot is None]
        return (
            Ranking(list(started.values()), list(started), [*unstarted, *self._left_out]) if started else None
        )
