"""The HTML report: one file, with no script and nothing to fetch."""

import base64
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from harness.analysis.ranking import Ranking
from harness.analysis.realism import Realism
from harness.analysis.result_set import ResultSet
from harness.analysis.soak import soak_notes
from harness.analysis.verdicts import Comparison
from harness.core.workers import worker_pool
from harness.reports import deployment, plots
from harness.reports.charts import Chart
from harness.reports.choice import ranking_page
from harness.reports.comparison import steps_table, verdict_page, verdict_summary
from harness.reports.limits import limits_page
from harness.reports.page_tables import class_tables, latency_table, slice_tables
from harness.reports.realism import realism_page
from harness.reports.replay import replay_page
from harness.reports.tables import (
    TextTable,
    broken_notes,
    frame_name,
    side_by_side,
    soak_over_time,
)
from harness.store.pictures import PICTURES
from harness.store.limits import Limits


@dataclass
class Section:
    title: str
    note: str = ""
    tables: list[TextTable] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    folded: dict[str, list[TextTable]] = field(default_factory=dict)
    galleries: dict[str, list[tuple[str, str]]] = field(default_factory=dict)  # caption and picture
    conclusions: list[str] = field(default_factory=list)

    @property
    def has_content(self) -> bool:
        return any((self.tables, self.charts, self.folded, self.galleries, self.conclusions))


def _data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _jpeg_url(path: Path) -> str | None:
    """A result set may come from anyone, so links are not followed."""
    is_plain_file = path.is_file() and not path.is_symlink()
    return _data_url(path.read_bytes(), "jpeg") if is_plain_file else None


def _gallery(result: ResultSet, network: str) -> list[tuple[str, str]]:
    frames = result.frames[(result.frames["network"] == network) & result.frames["picture"].notna()]
    shown = []
    for row in frames.sort_values("frame_score", kind="stable").to_dict("records"):
        # Nothing is read from outside the result set's own pictures.
        if url := _jpeg_url(Path(result.path or "", PICTURES, Path(row["picture"]).name)):
            counts = f"{row['missed']} missed, {row['false_detections']} false"
            shown.append((f"{frame_name(row)}: {counts}", url))
    return shown


def _limits_section(limits: Limits) -> Section:
    galleries: dict[str, list[tuple[str, str]]] = {}
    for one in limits.silent_failures:
        if url := _jpeg_url(limits.path / (one.picture or "")):
            picture = f"{one.label}: {one.quantities}", url
            galleries.setdefault(f"{one.network} fails silently", []).append(picture)
    page = limits_page(limits)
    return Section("Limits", "", page.tables, galleries=galleries, conclusions=page.conclusions)


def _replay_section(ranking: Ranking) -> Section:
    title, replay = "At its own frame rate", ranking.replay
    if not replay.sound:
        return Section(title, conclusions=replay.notes)
    note = "Frames that arrive while a network is busy are dropped, and its answer is late."
    page, charts = replay_page(replay), plots.replay_charts(replay)
    return Section(title, note, page.tables, charts, conclusions=page.conclusions)


def _realism_section(realism: Realism) -> Section:
    page, charts = realism_page(realism), plots.realism_charts(realism)
    return Section("Simulated against real", "", page.tables, charts, conclusions=page.conclusions)


def _timing_note(result: ResultSet) -> str:
    timing = result.manifest.timing or {}
    facts = ", ".join(
        f"{name.replace('_', ' ')} {value}"
        for name, value in timing.items()
        if value is not None and not isinstance(value, dict) and name != "throttled"
    )
    caveat = " Host only: this says nothing about a robot." * (timing.get("device") == "host")
    return " ".join([f"Measured with {facts}.{caveat}", *result.manifest.throttling_notes])


def _result_sections(ranking: Ranking) -> Iterable[Section]:
    result = ranking.result
    tables = [*ranking_page(ranking).tables, side_by_side(result)]
    yield Section("Side by side", "", tables, [*plots.against_width(result)])
    yield _replay_section(ranking)
    yield Section("Conditions", charts=[*plots.conditions(result)])
    yield Section("Scenes and objects", "", slice_tables(result), [*plots.objects(result)])
    if result.overall["judged_frames"].any():
        yield Section(
            "Classes", folded={name: class_tables(result, name) for name in result.networks}
        )
    note = (
        "A success earns 1 point, a failure −0.5 and a warned frame 0. "
        "A blind network detects nothing."
    )
    yield Section("Alert", note, charts=[*plots.alert(result)])
    note = (
        "Blue is the mean frame score over up to ten frames of an episode, and the dashes are λ. "
        "Brown is the alert's output; shaded frames were warned of."
    )
    yield Section("Timeline", note, charts=[*plots.timelines(result)])
    yield Section(
        "Warnings",
        deployment.warnings_note(result),
        charts=[*deployment.warning_timelines(result)],
        folded=deployment.warning_spans(result),
    )
    if len(result.latency):
        charts = [*plots.latency(result)]
        yield Section("Latency", _timing_note(result), [latency_table(result)], charts)
    if (soaked := soak_over_time(result)).rows:
        yield Section(
            "Sustained run", " ".join(soak_notes(result)), [soaked], [*plots.soak(result)]
        )
    galleries = {name: pictures for name in result.networks if (pictures := _gallery(result, name))}
    yield Section(
        "Worst frames", "Yellow was missed, pink is false and green was found.", galleries=galleries
    )


@dataclass
class Report:
    ranking: Ranking
    comparison: Comparison | None = None
    history: pd.DataFrame | None = None
    steps: pd.DataFrame | None = None
    limits: Limits | None = None
    realism: Realism | None = None

    def __post_init__(self) -> None:
        sections = [*_result_sections(self.ranking)] if self.ranking.result.networks else []
        if self.realism is not None:
            sections.insert(2, _realism_section(self.realism))
        if self.limits is not None:
            sections.insert(2, _limits_section(self.limits))
        if self.comparison is not None:
            folded = {"Verdicts and changed frames": verdict_page(self.comparison).tables}
            sections.insert(0, Section("Against the baseline", folded=folded))
        if self.history is not None and self.steps is not None:
            tables = [steps_table(self.steps)] if len(self.steps) else []
            note = "" if tables else "No metric has stepped."
            sections.insert(-1, Section("Trends", note, tables, [*plots.trends(self.history)]))
        self._sections = [one for one in sections if one.has_content]

    @cached_property
    def _pngs(self) -> dict[str, bytes]:
        return self._render("png")

    def rendered_charts(self, format: str) -> dict[str, bytes]:
        return self._pngs if format == "png" else self._render(format)

    def _render(self, format: str) -> dict[str, bytes]:
        charts = [chart for section in self._sections for chart in section.charts]
        pictures = worker_pool().map(Chart.render, charts, [format] * len(charts))
        return {chart.name: picture for chart, picture in zip(charts, pictures, strict=True)}

    def html(self) -> str:
        result, comparison = self.ranking.result, self.comparison
        verdict = verdict_summary(comparison) if comparison else []
        templates = Environment(
            loader=PackageLoader("harness.reports"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        return templates.get_template("report.html").render(
            manifest=result.manifest,
            verdict=verdict,
            status=comparison.exit_status() if comparison else None,
            advice=[
                *(self.ranking.advice if result.networks else ()),
                *broken_notes(result.broken),
            ],
            sections=self._sections,
            pictures={name: _data_url(content, "png") for name, content in self._pngs.items()},
        )
