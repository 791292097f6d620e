"""The sections of the HTML report: what each one says, in sentences, tables and charts."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import pandas as pd

from harness.analysis.ranking import Ranking
from harness.analysis.realism import Realism
from harness.analysis.result_set import ResultSet
from harness.analysis.soak import soak_notes
from harness.analysis.verdicts import Comparison
from harness.conditions.catalog import CLEAN
from harness.metrics.slices import CLASS
from harness.reports import deployment, overview, page_tables, plots
from harness.reports.charts import Chart
from harness.reports.choice import ranking_page
from harness.reports.comparison import steps_table, verdict_page
from harness.reports.explorers import thresholds_table
from harness.reports.gallery import data_url, frames_link
from harness.reports.limits import limits_page
from harness.reports.page_tables import Cell
from harness.reports.realism import realism_page
from harness.reports.replay import replay_page
from harness.reports.tables import TextTable, side_by_side, soak_over_time
from harness.store.limits import Limits

_MOST_NETWORKS_DRAWN = 3
_CLICK = "Choose a figure to see its frames."


@dataclass
class Section:
    title: str
    note: str = ""
    tables: list[TextTable] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    folded: dict[str, list[TextTable]] = field(default_factory=dict)
    galleries: dict[str, list[tuple[str, str]]] = field(default_factory=dict)  # caption and picture
    conclusions: list[str] = field(default_factory=list)
    explorer: str = ""  # the macro of explorers.html that holds its controls
    side_by_side: bool = False  # its tables are small, and share a row

    def __post_init__(self) -> None:
        self.tables = [table for table in self.tables if table.rows]

    @property
    def shown_charts(self) -> list[Chart]:
        return [chart for chart in self.charts if chart.on_page]

    @property
    def has_content(self) -> bool:
        parts = (self.tables, self.shown_charts, self.folded, self.galleries, self.conclusions)
        return any(parts) or bool(self.explorer)


def against_baseline(comparison: Comparison) -> Section:
    folded = {"Verdicts and changed frames": verdict_page(comparison).tables}
    note = "A is the baseline, and B is this run."
    return Section("Against the baseline", note, folded=folded, explorer="changes")


def _conditions(result: ResultSet) -> Section:
    note = f"Sensitivity under each condition, the worst first. Darker is worse. {_CLICK}"
    tables, charts = page_tables.heat_maps(result), [*plots.conditions(result)]
    if not tables:
        return Section("Conditions")
    cells = result.by("condition", "severity").query("objects > 0")
    note += f" A cell holds {cells['objects'].min():,} objects or more."
    folded = {"What each severity means": [overview.severity_table(result)]}
    return Section("Conditions", note, tables, charts, folded, side_by_side=True)


def _slices(result: ResultSet) -> Section:
    condition = CLEAN if result.slices_on_clean else None
    weakest: list[str] = [
        Cell(
            f"{name} is weak on {weak}",
            frames_link(
                network=name, condition=condition, slice=str(weak.slice), outcome="mistaken"
            ),
        )
        for name in result.networks
        for weak in result.weakest_slices(name)
    ]
    tables, charts = [*page_tables.slice_tables(result)], [*plots.objects(result)]
    note = f"The tables are over all conditions. {_CLICK}"
    return Section("Scenes and objects", note, tables, charts, conclusions=weakest)


def _classes(result: ResultSet) -> Section:
    folded = {
        f"{name}: confusion matrices": page_tables.class_tables(result, name)
        for name in result.networks
    }
    table, explorer = page_tables.found_by(result, CLASS), "rivals" * (len(result.networks) > 1)
    return Section("Classes", _CLICK, [table], folded=folded, explorer=explorer)


def _thresholds(ranking: Ranking) -> Section:
    names = ranking.result.networks
    leaders = [name for choice in ranking.choices for name in choice.order[:1]]
    drawn = names if len(names) <= _MOST_NETWORKS_DRAWN else leaders or names[:1]
    note = "A lower confidence finds more objects, and more that are not there."
    if len(drawn) < len(names):
        note += " The option --plots saves the curves of the other networks too."
    tables, charts = [thresholds_table(ranking)], [*plots.thresholds(ranking.result, drawn)]
    return Section("Thresholds", note, tables, charts, explorer="sliders")


def findings(ranking: Ranking) -> Iterator[Section]:
    """Which network, where it fails, and at what thresholds."""
    result = ranking.result
    yield Section(
        "Side by side",
        " ".join(overview.lead_notes(result)),
        [overview.lead_table(result)],
        [*plots.against_width(result)],
        {"Every figure, as run": [side_by_side(result)]},
    )
    if result.overall["objects"].any():
        yield Section("The choice", tables=ranking_page(ranking).tables)
    yield _conditions(result)
    yield Section("Frames", "", [page_tables.failures_table(result)], explorer="gallery")
    if result.overall["judged_frames"].any():
        yield _classes(result)
        yield _slices(result)
    yield _thresholds(ranking)
    note = (
        "A success earns 1 point, a failure −0.5 and a warned frame 0. An oracle is an alert that "
        "is always right, and a blind network detects nothing."
    )
    yield Section("Alert", note, charts=[*plots.alert(result)])


def _replay(ranking: Ranking) -> Section:
    title, replay = "At its own frame rate", ranking.replay
    if not replay.sound:
        return Section(title, conclusions=replay.notes)
    note = "Frames that arrive while a network is busy are dropped, and its answer is late."
    page, charts = replay_page(replay), plots.replay_charts(replay)
    return Section(title, note, page.tables, charts, conclusions=page.conclusions)


def _timing_note(result: ResultSet) -> str:
    timing = result.manifest.timing or {}
    facts = ", ".join(
        f"{name.replace('_', ' ')} {value}"
        for name, value in timing.items()
        if value is not None and not isinstance(value, dict) and name != "throttled"
    )
    caveat = " Host only: this says nothing about a robot." * (timing.get("device") == "host")
    return " ".join([f"Measured with {facts}.{caveat}", *result.manifest.throttling_notes])


def over_time(ranking: Ranking) -> Iterator[Section]:
    result = ranking.result
    note = "The frame score is the mean over up to ten frames of an episode."
    yield Section("Timeline", note, charts=[*plots.timelines(result)])
    if (flicker := overview.flicker_by_condition(result)).rows:
        yield Section("Flicker", folded={"By condition": [flicker]})
    yield Section("Worth labelling", tables=[page_tables.labelling_table(result)])
    yield Section(
        "Warnings",
        deployment.warnings_note(result),
        charts=[*deployment.warning_timelines(result)],
        folded=deployment.warning_spans(result),
    )
    yield _replay(ranking)
    if len(result.latency):
        tables, charts = [page_tables.latency_table(result)], [*plots.latency(result)]
        yield Section("Latency", _timing_note(result), tables, charts)
    if (soaked := soak_over_time(result)).rows:
        note = " ".join(soak_notes(result))
        yield Section("Sustained run", note, [soaked], [*plots.soak(result)])


def limits(found: Limits) -> Section:
    galleries: dict[str, list[tuple[str, str]]] = {}
    for one in found.silent_failures:
        path = found.path / (one.picture or "")
        if path.is_file() and not path.is_symlink():
            picture = f"{one.label}: {one.quantities}", data_url(path.read_bytes(), "jpeg")
            galleries.setdefault(f"{one.network} fails silently", []).append(picture)
    page = limits_page(found)
    sentences = [*page.lead, *page.conclusions]
    return Section("Limits", "", page.tables, galleries=galleries, conclusions=sentences)


def realism(found: Realism) -> Section:
    page, charts = realism_page(found), plots.realism_charts(found)
    return Section("Simulated against real", "", page.tables, charts, conclusions=page.conclusions)


def trends(history: pd.DataFrame, steps: pd.DataFrame) -> Section:
    note = (
        "A line breaks at a dotted mark where the frames, the scoring or the machine changed, so "
        "that the runs on either side do not compare."
    ) + " No metric has stepped." * (not len(steps))
    return Section("Trends", note, [steps_table(steps)], [*plots.trends(history)])
