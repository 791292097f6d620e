"""The whole job of `eyechart limits`: a first run, then the three searches."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness.analysis.result_set import ResultSet
from harness.conditions.catalog import CONDITIONS, MILDEST, WORST
from harness.conditions.units import TRACK
from harness.conditions.variants import Variant, in_order, parse_conditions, with_functions_loaded
from harness.core.digests import digest
from harness.core.errors import InputError, unknown_name
from harness.core.files import safe_name
from harness.core.progress import Progress
from harness.core.writer import Writer
from harness.limit_search.breaking import BreakingSearch, Requirement, first_variants
from harness.limit_search.reach import reaches
from harness.limit_search.saving import remove_saved, save_findings, save_suite
from harness.limit_search.silent import FEWEST_TRIALS, MOST_TRIALS, SilentSearch
from harness.limit_search.space import Space
from harness.limit_search.trials import TrialRunner, remembered
from harness.networks.network import Network
from harness.runner.job import Job
from harness.runner.pipeline import opened_pipeline
from harness.runner.plan import Plan, make_plan
from harness.runner.run import run_plan
from harness.store.folder import claimed, next_folder, scratch_folder
from harness.store.limits import LIMITS_FILE, SILENT_FOLDER, SILENT_SUITE, Limits

SEARCHES = ("breaking", "distance", "silent")
_SEARCHING = ".searching"


@dataclass(frozen=True)
class Question:
    requirement: Requirement
    searches: Collection[str]
    trials: int
    harshest: float

    def __post_init__(self) -> None:
        for name in self.searches:
            if name not in SEARCHES:
                raise InputError("--only: " + unknown_name("search", name, SEARCHES))
        if not FEWEST_TRIALS <= self.trials <= MOST_TRIALS:
            raise InputError(
                f"--trials {self.trials}: give a number from {FEWEST_TRIALS} to {MOST_TRIALS:,}."
            )
        if not MILDEST <= self.harshest <= WORST:
            raise InputError(f"--harshest {self.harshest:g}: a severity is a number from 1 to 5.")


def silent_space(
    runner: TrialRunner, network: Network, conditions: Sequence[str], seed: int
) -> Space:
    prefix = safe_name(network.name)
    # Two names can give the same safe one.
    prefix += "" if prefix == network.name else f"-{digest(network.name)[:6]}"
    return Space(f"{prefix}-{seed}", runner.kinds(network), conditions)


@dataclass
class _Searches:
    plan: Plan
    first: ResultSet
    conditions: Sequence[Variant]
    runner: TrialRunner
    limits: Limits
    progress: Progress

    @property
    def _networks(self) -> list[Network]:
        return [one for one in self.plan.networks if one.name not in self.runner.broken]

    def breaking(self, requirement: Requirement) -> None:
        clips = [remembered(clip) for source in self.plan.sources for clip in source.clips]
        networks = self._networks
        for done, network in enumerate(networks, 1):
            search = BreakingSearch(self.first, network, self.conditions, requirement, TRACK)
            if search.obstacle:
                self.limits.notes.append(f"{network.name}: no breaking points: {search.obstacle}.")
            else:
                self.limits.breaking_points += search.run(self.runner, clips)
            self.progress("Breaking points", done, len(networks))

    def distance(self) -> None:
        kinds = list(dict.fromkeys(k for one in self._networks for k in self.runner.kinds(one)))
        for done, kind in enumerate(kinds, 1):
            self.limits.reaches += reaches(self.runner, self._networks, kind, self.plan.job.seed)
            self.progress("Distances", done, len(kinds))

    def silent(self, trials: int, harshest: float) -> None:
        names = [one.name for one in self.conditions if one.name in CONDITIONS]
        networks = [one for one in self._networks if self.runner.kinds(one)]
        seed = self.plan.job.seed
        for done, network in enumerate(networks, 1):
            if network.alert and names:
                space = silent_space(self.runner, network, names, seed)
                search = SilentSearch(replace(space, harshest=harshest), trials, seed)
                search.run(self.runner, network)
                findings = {trial: search.tried[trial] for trial in search.findings}
                save_findings(self.limits, self.runner, network, findings)
                self.limits.trials[network.name] = len(search.tried)
            else:
                lack = "an alert, from `eyechart alert fit`" if names else "a built-in condition"
                self.limits.notes.append(
                    f"{network.name}: the search for silent failures needs {lack}."
                )
            self.progress("Silent failures", done, len(networks))
        save_suite(self.limits, networks)


def _conditions(job: Job) -> list[Variant]:
    """Each once, since its severity is what is sought."""
    variants = parse_conditions(with_functions_loaded(job.conditions or ["all"]))
    conditions = list({one.name: one for one in variants if one.condition}.values())
    if not conditions:
        raise InputError("--conditions: name one besides clean, such as fog or weather.")
    return conditions


def find_limits(
    job: Job, question: Question, out: Path | None, overwrite: bool, progress: Progress
) -> Limits:
    conditions, plan = _conditions(job), make_plan(job)
    if not all(source.labelled for source in plan.sources):
        raise InputError("limits are found on labelled frames. Leave out the unlabelled source.")
    folder = out or next_folder(job.results, "limits")
    earlier = Limits.read(folder) if (folder / LIMITS_FILE).exists() else None
    for name in (LIMITS_FILE, SILENT_FOLDER, SILENT_SUITE):
        if (folder / name).exists() and not (overwrite or (folder / _SEARCHING).exists()):
            raise InputError(
                f"{folder} already holds {name}. Give another --out, or add --overwrite."
            )
    writer = Writer("limits", plan.files, overwrite=True)
    for path in (folder / SILENT_SUITE, *(folder / SILENT_FOLDER).rglob("*.*")):
        writer.check(path, ours=True)
    degraded = first_variants(conditions) if "breaking" in question.searches else []
    variants = dict.fromkeys(plan.variants, in_order([Variant(), *degraded]))
    # The result set is finished long before the searches are, so this says that it is ours to redo.
    searching = folder / _SEARCHING
    first = run_plan(
        replace(plan, variants=variants), folder, overwrite or searching.exists(), progress
    )
    searching.touch()

    limits = Limits(
        created=first.manifest.created,
        requirement=str(question.requirement),
        notes=list(first.manifest.notes),
        path=folder,
    )
    with (
        claimed(folder, "limits", writer),
        opened_pipeline(
            job, scratch_folder(folder), progress, plan.runs_user_code, True
        ) as pipeline,
    ):
        pipeline.broken |= first.broken
        runner = TrialRunner(first.manifest, pipeline)
        searches = _Searches(plan, first, conditions, runner, limits, progress)
        if "breaking" in question.searches:
            searches.breaking(question.requirement)
        if "distance" in question.searches:
            searches.distance()
        if earlier:
            remove_saved(earlier)
        if "silent" in question.searches:
            searches.silent(question.trials, question.harshest)
        if set(question.searches) != {"breaking"}:
            limits.notes += [
                f"{one.name} knows none of the simulator's classes, so it has no distances and no "
                "silent failures. Pair two names with --map from=to."
                for one in plan.networks
                if not runner.kinds(one)
            ]
        limits.broken = runner.broken
        limits.write()
        searching.unlink()
    return limits
