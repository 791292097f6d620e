"""Puts a choice among networks into sentences: what to ship, at what cost, or what is missing."""

import math
import re
import shlex
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from harness.analysis.result_set import ResultSet
from harness.core.errors import counted, first_few
from harness.metrics.figures import figures
from harness.metrics.significance import Estimate

if TYPE_CHECKING:
    from harness.analysis.ranking import Ranking

_PLACES = {"typed": "latency typed in", "robot": "on the robot"}
_LEAST_UNLABELLED, _UNLABELLED_SHARE = 10, 0.1  # of a network's false detections
_OPTION = re.compile(r"--(\w+) ('[^']*'|\S+)")
_SAME_FOR_RIVALS = {
    "steps": "",
    "frames": "",
    "start": "identity",
    "data": "none",
    "conditions": "none",
}
_BUDGET_SLACK = 0.2
_MERITS = {"f1": "F1", "sensitivity": "sensitivity"}


class Choice(NamedTuple):
    """Among the networks of one task."""

    rivals: pd.DataFrame  # their rows of the ranking's table
    set_aside: dict[str, str]  # the reason for each
    order: list[str]  # of the others, the best first. Only those within budget, if any is
    lead: Estimate | None  # of the first over the second
    replayed: bool  # whether the order is that of the replay
    winner: str | None


def _missing_labels(choice: Choice, ranking: "Ranking") -> str | None:
    rivals, manifest = choice.rivals, ranking.result.manifest
    start = f"No recommendation among {first_few(list(rivals.index))}"
    if not any(scenario.labelled for scenario in manifest.scenarios):
        return f"{start}: these frames have no labels. Run again with --reference A_LARGER_NETWORK."
    if manifest.self_labelled:
        return (
            f"{start}: a network's own detections cannot show how accurate it is. Run again with "
            "a larger network as the --reference, or label some frames."
        )
    if not rivals["objects"].any():
        return f"{start}: these frames hold nothing for them to find."
    if (
        manifest.settings.partial_labels
        and not (manifest.job or {}).get("partial_labels")
        and manifest.slice
    ):
        return (
            f"{start}: a false detection has no distance, visible share or occlusion, so no "
            "threshold can be chosen for this slice."
        )
    if manifest.settings.partial_labels:
        return (
            f"{start}: with --partial-labels, false detections cannot be counted, so no threshold "
            "can be chosen. Label every object in some frames, and run on those."
        )
    return None


def _cost(name: str, choice: Choice, ranking: "Ranking") -> str:
    row = choice.rivals.to_dict("index")[name]
    return (
        f"{'on held-out frames ' * ranking.holds_out}it finds {row['hits']:,} of "
        f"{row['objects']:,} objects (sensitivity {row['sensitivity']:.3f}, the mean over "
        f"classes), with {row['false_per_frame']:.3f} false detections a frame "
        f"({row['false_detections']:,.0f} in {counted(row['frames'], 'frame')})"
    )


def _replayed(name: str, choice: Choice, ranking: "Ranking") -> str:
    own = ranking.replay.table.to_dict("index")[name]
    distance = (
        "" if math.isnan(own["distance_m"]) else f" {own['distance_m']:.2f} m off on average,"
    )
    return (
        f"at {own['latency_ms']:.4g} ms a frame ({_PLACES[choice.rivals['latency_from'][name]]}) "
        f"it confirms {own['in_time']:.0%} of {own['approached']:,} objects in time to stop,"
        f"{distance} with {own['false_alarms_per_minute']:.1f} false alarms a minute"
    )


def _margin(choice: Choice, lead: Estimate, ranking: "Ranking") -> str:
    first, second = choice.order[:2]
    rival = f"The runner-up is {second}, at confidence {ranking.threshold(second):g}"
    figure = "replay score" if choice.replayed else _MERITS[ranking.merit]
    if choice.replayed:
        rival += f": {_replayed(second, choice, ranking)}"
    low, high = lead.interval
    reach = "" if math.isnan(low) else f" (95% interval {low:+.3f} to {high:+.3f})"
    margin = f"{first}'s lead in {figure}, {lead.value:+.3f}{reach},"
    if low > 0:
        return f"{rival}. {margin} is real."
    if not choice.replayed and lead.value == 0:
        return f"{rival}. The two tie in {figure}, so take the faster."
    if choice.replayed and lead.value <= 0:
        return f"{rival}. The two score alike, and {first} confirms objects from farther away."
    return f"{rival}. {margin} could be chance: run more frames, or take the faster of the two."


def _headline(choice: Choice, ranking: "Ranking") -> str:
    name, rivals = choice.order[0], choice.rivals
    at = f"at confidence {ranking.threshold(name):g}"
    cost = _replayed(name, choice, ranking) if choice.replayed else _cost(name, choice, ranking)
    if choice.winner:
        return f"Use {name} {at}: {cost}."
    if name in ranking.regressed:
        return f"No recommendation: {name} has just regressed against the baseline. Find out why."
    if len(rivals) > 1 and not rivals["within_budget"].fillna(True)[name]:
        return f"No recommendation within the budget. Beyond it, {name} does best, {at}: {cost}."
    return f"{name} {_why_alone(name, choice, ranking)} It does best {at}: {cost}."


def _why_alone(name: str, choice: Choice, ranking: "Ranking") -> str:
    evaluations = ranking.result.evaluations
    if len(choice.rivals) > 1:
        return "has no rival but the reference, so there is nothing to choose between."
    key, own = ranking.result.manifest.settings.key, evaluations[name]
    others = {key(label) for n, one in evaluations.items() if n != name for label in one.classes}
    if shared := [own.classes[n] for n in own.present if key(own.classes[n]) in others]:
        return (
            "has no rival that knows just the same labelled classes. To set it against the others, "
            f"add --where {shlex.quote(','.join(shared))}."
        )
    return "has no rival, so there is nothing to choose between."


def _threshold_notes(name: str, choice: Choice, ranking: "Ranking") -> Iterator[str]:
    row, result = choice.rivals.to_dict("index")[name], ranking.result
    threshold, budget = ranking.threshold(name), ranking.max_false_per_frame
    there = result.evaluations[name].at(threshold)
    sentence = (
        f"On all these frames, {name} at {threshold:g} finds {there.hits.sum():,} objects, with "
        f"{there.false_detections[there.labelled].mean():.3f} false a frame."
    )
    if threshold != row["run_confidence"]:
        sentence += (
            f" It ran at {row['run_confidence']:g}, and found "
            f"{result.evaluations[name].hits.sum():,}, with {row['run_false_per_frame']:.3f}."
        )
        has_alert = result.manifest.network(name).alert is not None
        sentence += (
            " Its alert holds only there, so refit it if you move the threshold." * has_alert
        )
    yield sentence
    if budget is not None and row["false_per_frame"] > (1 + _BUDGET_SLACK) * budget:
        yield (
            "On held-out frames that is over the budget, since there are too few false detections "
            "here to set the threshold by. Run more frames, or ask for a lower budget."
        )
    if not ranking.holds_out:
        yield (
            "These frames are too few or too alike to hold any out, so each threshold is scored "
            "on the frames that chose it, which flatters it. Add other scenes."
        )
    if result.manifest.slice:
        yield "That threshold suits this slice alone. For one to ship, compare on all the objects."
    else:
        weakest = [f"{name} is weak on {one}" for one in result.weakest_slices(name, threshold)]
        yield from weakest or [
            f"These frames show no class, size or distance that {name} is weak on."
        ]
    conditions = figures(ranking.points[name].held_out, ["condition"]).dropna(subset="sensitivity")
    if len(conditions) > 1:
        worst = conditions.to_dict("index")[conditions["sensitivity"].idxmin()]
        yield (
            f"{name}'s worst condition is {worst['condition']}, where it finds {worst['hits']:,} "
            f"of {worst['objects']:,} objects."
        )


def _latency_notes(choice: Choice, ranking: "Ranking") -> Iterator[str]:
    rivals, budget = choice.rivals, f"{ranking.budget_ms:g} ms"
    lacking = rivals.index[~rivals["latency_from"].isin(_PLACES)]
    if len(lacking):
        whose = "no network" if len(lacking) == len(rivals) else "not every network"
        names = "" if len(lacking) == len(rivals) else f" for {first_few(list(lacking))}"
        yield (
            f"Latency played no part, and the {budget} budget was not checked, since {whose} was "
            "timed on a robot (a time on this machine is host only). "
            f"Run with --device, or give --latency-ms NETWORK=MS{names}."
        )
    elif len(slow := rivals[~rivals["within_budget"]]):
        times = [f"{name} ({ms:.4g} ms)" for name, ms in slow["latency_p90_ms"].items()]
        yield f"Over the {budget} budget at p90: {', '.join(times)}."


def _training_notes(choice: Choice, ranking: "Ranking") -> Iterator[str]:
    """Widths that were trained differently differ for other reasons than their width."""
    records = map(ranking.result.manifest.network, choice.rivals.index)
    recipes = {one.name: dict(_OPTION.findall(one.rebuild)) for one in records if one.rebuild}
    differing = [
        f"--{option} is {', '.join(f'{value} for {name}' for name, value in values.items())}"
        for option, usual in _SAME_FOR_RIVALS.items()
        if len({*(values := {n: own.get(option, usual) for n, own in recipes.items()}).values()})
        > 1
    ]
    if differing:
        yield (
            "These networks had unequal training, so this says little about their widths or "
            f"designs: {'; '.join(differing)}."
        )


def advice_on(choice: Choice, ranking: "Ranking") -> Iterator[str]:
    if missing := _missing_labels(choice, ranking):
        yield missing
    else:
        names = first_few(list(choice.rivals.index))
        yield _headline(choice, ranking) if choice.order else f"No recommendation among {names}."
        if choice.lead and choice.order[0] not in ranking.regressed:
            yield _margin(choice, choice.lead, ranking)
        yield from _training_notes(choice, ranking)
        yield from (f"{name} {reason}." for name, reason in choice.set_aside.items())
        for name in choice.order[:1]:
            yield from _threshold_notes(name, choice, ranking)
    yield from _latency_notes(choice, ranking)


def unlabelled_class_notes(result: ResultSet) -> Iterator[str]:
    """A COCO detector rightly finds traffic lights in photos where only the cars were labelled."""
    false: Counter[str] = Counter()
    is_simulated = all(one.has_depth for one in result.manifest.scenarios)
    for name in () if is_simulated or result.manifest.reference else result.networks:
        table = result.per_class(name).set_index("label")
        counts = table["false_detections"].fillna(0)
        own = counts[(table["objects"] == 0) & (counts > 0)]
        if own.sum() >= max(_LEAST_UNLABELLED, _UNLABELLED_SHARE * counts.sum()):
            false.update(dict(zip(own.index, own, strict=True)))
    if false:
        yield (
            f"Detections of {first_few([label for label, _ in false.most_common()])} count as "
            "false, since the labels never use those classes. If such objects were left "
            "unlabelled, run with --classes and name the labelled ones."
        )
