"""Searching one pair, folders or footage, and writing what was found."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from fractions import Fraction
from functools import partial
from pathlib import Path

from nightfuse.core.errors import AlignmentError, NightfuseError, StorageError
from nightfuse.core.files import check_outputs, exclusive, write_text
from nightfuse.core.parallel import Pool
from nightfuse.core.progress import SILENT, Progress
from nightfuse.imaging.geometry import size_of
from nightfuse.io.capture import read_capture
from nightfuse.io.pairing import Pair, Pairing
from nightfuse.jobs.identity import model_digest
from nightfuse.jobs.runner import Runner
from nightfuse.jobs.search import page, tables
from nightfuse.jobs.search.cards import make_card
from nightfuse.jobs.search.findings import UNALIGNED, Finding, Person, Search, person_at
from nightfuse.jobs.search.journal import Journal
from nightfuse.jobs.search.logbook import Logbook
from nightfuse.people.spotter import SHIPPED, load_spotter
from nightfuse.pipeline.result import Result
from nightfuse.pipeline.settings import Settings

NEEDS_OUTPUT = "name an output, such as -o people.json; only a live search needs none"
WRITERS = {".json": tables.coco, ".csv": tables.csv, ".geojson": tables.geojson, ".html": page.html}


class Searcher:
    """Checks the outputs' names and the model at once. Each search then writes all of `outputs`."""

    def __init__(
        self,
        settings: Settings,
        outputs: Sequence[Path],
        *,
        overwrite: bool = False,
        progress: Progress = SILENT,
    ) -> None:
        for output in outputs:
            if output.suffix.lower() not in WRITERS:
                raise NightfuseError(f"{output}: name a file that ends in {', '.join(WRITERS)}")
        self._model = Path(settings.spotter or SHIPPED)
        load_spotter(self._model, 1)
        self._settings, self._outputs = settings, outputs
        self._overwrite, self._progress = overwrite, progress
        self._cards = self._wants(".html")

    def pair(self, pair: Pair) -> Search:
        with self._claim(pair.paths, overwrite=self._overwrite):
            try:
                result = self._runner([pair]).result(pair)
            except AlignmentError:
                self._progress.note(f"{pair.ir}: {UNALIGNED}")
                result = self._runner([alone := replace(pair, visible=None)]).result(alone)
            return self._written(Search(self._settings.least_score, [_find(pair, self._cards, result)]))

    def folder(self, pairing: Pairing, *, resume: bool = False, pool: Pool | None = None) -> Search:
        """A bad file is named, here and in the outputs, and the rest are searched. Videos come last."""
        pictures, videos = {p.name: p for p in pairing.pairs}, {f"{p.name}/": p for p in pairing.videos}
        recorded = self._settings.record("rig") | self._settings.record("people")
        recorded |= {"spotter": model_digest(self._model)}
        with self._claim(pairing.files, overwrite=True):
            journal = Journal(
                self._outputs, pictures | videos, recorded, resume=resume, overwrite=self._overwrite
            )
            if self._cards:  # an earlier run may have written no page
                journal.done = {key: found for key, found in journal.done.items() if found.has_cards}
            pairing.report_unpaired(self._progress)
            search = Search(self._settings.least_score, kept=len(journal.done))
            search.unsearched += map(pairing.why_unpaired, pairing.unpaired)
            search.unsearched += self._pictures(pairing.pairs, journal, pool)
            for key, pair in videos.items():
                if key not in journal.done and (filmed := self._video_in_folder(pair, search)):
                    journal.keep(key, filmed)
            search.findings = [
                journal.done[key].named_as(pair)
                for key, pair in (pictures | videos).items()
                if key in journal.done
            ]
            self._written(search)
            journal.finish()
        return search

    def footage(
        self,
        ir: str,
        visible: str | None,
        *,
        offset: float,
        fps: Fraction | None,
        seconds: float | None,
        options: tuple[list[str] | None, list[str] | None] = (None, None),
        announce: Callable[[int, Person, str], None],
        is_heard: Callable[[], bool] = lambda: True,
    ) -> Search:
        """Each sighting of a live source is announced as it begins, and the outputs follow.

        It goes on while an output can be written, or the announcements are heard.
        """
        from nightfuse.jobs.search.sightings import watch
        from nightfuse.video.footage import open_footage

        if self._wants(".geojson"):
            raise NightfuseError("GeoJSON needs the position tags of pictures, and video has none")
        footage = open_footage(
            ir, visible, offset=offset, fps=fps, options=options, thermal_alone=True, progress=self._progress
        )
        if not (footage.live or self._outputs):
            raise NightfuseError(NEEDS_OUTPUT)
        claim = self._claim(footage.files, overwrite=self._overwrite or footage.live)
        with (
            claim if self._outputs else nullcontext(),
            closing(
                Logbook(
                    self._outputs,
                    self._write_finding,
                    self._progress,
                    overwrite=self._overwrite,
                    is_heard=is_heard,
                )
            ) as logbook,
        ):
            finding, interrupted, failure = watch(
                self._settings,
                footage,
                cards=self._cards,
                seconds=seconds,
                announce=announce,
                logbook=logbook if footage.live else None,
                progress=self._progress,
            )
            search = Search(self._settings.least_score, [finding], interrupted=interrupted, live=footage.live)
            search.unsearched += [f"{footage.ir.name}: a frame is unpaired"] * footage.unpaired
            if failure:
                search.unsearched.append(str(failure))
                self._progress.note(str(failure))
            if not footage.live:
                return self._written(search)
            logbook.finish(lambda path: _write(search, [path]))
            search.moved, search.unstored = logbook.moved, logbook.unstored
            return search

    @contextmanager
    def _claim(self, inputs: Sequence[Path], *, overwrite: bool) -> Iterator[None]:
        """The lock also shows, before hours of work, that the folder can be written to."""
        first = self._outputs[0]
        check_outputs(self._outputs, inputs=[*inputs, *self._settings.files], overwrite=overwrite)
        with exclusive(first.with_name(f".{first.name}.nightfuse-lock"), first):
            yield

    def _runner(self, pairs: Sequence[Pair], pool: Pool | None = None) -> Runner:
        return Runner(self._settings, pairs, thermal_alone=True, pool=pool, progress=self._progress)

    def _pictures(self, pairs: Sequence[Pair], journal: Journal, pool: Pool | None) -> list[str]:
        """Returns what went wrong. Where the photo is unusable or does not align, the infrared is enough."""
        work = {
            pair: partial(_find, pair.absolute(), self._cards)
            for pair in pairs
            if pair.name not in journal.done
        }
        both = self._runner(pairs, pool)
        for pair, finding in both.each(work, "searching", done=len(pairs) - len(work), quiet=AlignmentError):
            journal.keep(pair.name, finding)
        problems = {pair.name: error for pair, error in both.failures}
        again = {replace(pair, visible=None): work[pair] for pair, _ in both.failures if pair.visible}
        for pair, finding in self._runner(list(again), pool).each(again, "searching", quiet=NightfuseError):
            self._progress.note(f"{pair.ir}: {UNALIGNED}")
            journal.keep(pair.name, finding)
            if isinstance(problems[pair.name], AlignmentError):
                del problems[pair.name]
        return [*map(str, problems.values())]

    def _video_in_folder(self, pair: Pair, search: Search) -> Finding | None:
        try:
            from nightfuse.jobs.search.sightings import watch
            from nightfuse.video.footage import open_footage

            visible = str(pair.visible) if pair.visible else None
            footage = open_footage(str(pair.ir), visible, thermal_alone=True, progress=self._progress)
            finding, interrupted, _ = watch(
                self._settings, footage, cards=self._cards, progress=self._progress
            )
        except StorageError:
            raise
        except NightfuseError as error:
            search.unsearched.append(f"{pair.ir}: {str(error).removeprefix(f'{pair.ir}: ')}")
            self._progress.note(search.unsearched[-1])
            return None
        if interrupted:
            raise KeyboardInterrupt
        return finding

    def _wants(self, suffix: str) -> bool:
        return any(output.suffix.lower() == suffix for output in self._outputs)

    def _write_finding(self, finding: Finding, path: Path) -> None:
        _write(Search(self._settings.least_score, [finding]), [path])

    def _written(self, search: Search) -> Search:
        _write(search, self._outputs)
        unplaced = [
            f.file for f in search.findings if (f.people or f.sightings) and f.capture.latitude is None
        ]
        if unplaced and self._wants(".geojson"):
            self._progress.note(
                f"the GeoJSON lacks {len(unplaced)} with people but no position tag, such as {unplaced[0]}"
            )
        return search


def _write(search: Search, paths: Sequence[Path]) -> None:
    for path in paths:
        write_text(path, WRITERS[path.suffix.lower()](search))


def _find(pair: Pair, cards: bool, result: Result) -> Finding:
    found, file = result.people, pair.ir if result.shot.visible is None else pair.visible or pair.ir
    people = [*map(person_at, found.boxes, found.scores, strict=True)]
    finding = Finding(str(file), str(pair.ir), size_of(found.mask), people, notes=result.notes)
    if not people:
        return finding
    card = make_card(result, found.boxes) if cards else None
    return finding._replace(capture=read_capture(*pair.paths[::-1]), card=card)
