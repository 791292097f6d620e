"""A variant is a condition at one severity, perhaps on top of others.

Users write them as `clean,fog:3,fog:80m,weather:1..5,fog:2+noise:4`.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby, product, zip_longest
from math import nan, prod
from pathlib import Path

from harness.conditions.catalog import CLEAN, CONDITIONS, GROUPS, MILDEST, WORST, Condition
from harness.conditions.custom import Function, custom_condition
from harness.conditions.units import TRACK, Setting, Unit
from harness.core.boxes import Array
from harness.core.class_names import class_key
from harness.core.errors import InputError, unknown_name
from harness.core.frames import Frame, Source
from harness.core.randomness import Randomness
from harness.core.user_code import load_named, module_file

# A user's function goes by its own name, or by its key in a mapping: {"sepia:3": function}.
ConditionLike = str | Function | Mapping[str, Function]
_DEFAULT_SEVERITIES = (1.0, 3.0, 5.0)
_FUNCTION = re.compile(r"(.+?):([A-Za-z_]\w*)(:.*)?")
_NAMES = {CLEAN: [], "all": list(CONDITIONS)} | GROUPS | {name: [name] for name in CONDITIONS}
_MOST_COMBINATIONS = 1000
_AMOUNT = re.compile(r"(\d+\.?\d*|\.\d+)\s*([^\d\s.]+)")
# A result set stores `fog:80m` as condition `fog (m)`, with 80 for its severity.
_IN_UNIT = re.compile(r"(.*) \((\S+)\)")


def _keyed_by_pixels(frame: Frame) -> Frame:
    """A camera's frame goes by its pixels, so that it degrades alike in every file format."""
    info = frame.info
    if info.footage_key:
        info = info._replace(episode_key=info.footage_key)
    elif info.pixel_key:
        info = info._replace(episode_key=info.pixel_key, frame=0, time_s=nan)
    return replace(frame, info=info)


def variant_name(name: str, severity: float) -> str:
    """As users write it, from a result set's two columns."""
    if in_unit := _IN_UNIT.fullmatch(name):
        return f"{in_unit[1]}:{severity:g}{in_unit[2]}"
    return name if name == CLEAN else f"{name}:{severity:g}"


@dataclass(frozen=True)
class Variant:
    condition: Condition | None = None
    severity: float = 0.0  # or, with a `unit`, an amount of that
    beneath: tuple["Variant", ...] = ()  # applied first
    unit: Unit | None = None

    @property
    def name(self) -> str:
        """It holds the severities beneath, so that with `severity` it tells the variant."""
        if self.condition is None:
            return CLEAN
        unit = f" ({self.unit.spellings[0]})" if self.unit else ""
        return "+".join([*map(str, self.beneath), self.condition.name]) + unit

    @property
    def version(self) -> str:
        own = self.condition.version if self.condition else "1"
        return "+".join([*(one.version for one in self.beneath), own])

    def __str__(self) -> str:
        return variant_name(self.name, self.severity)

    def describe(self, setting: Setting = TRACK) -> str:
        """In physical units."""
        if self.condition is None:
            return CLEAN
        amount, condition = self.severity, self.condition
        own = condition.in_words(amount) if self.unit else condition.describe(amount, setting)
        return ", ".join([*(one.describe(setting) for one in self.beneath), own])

    def apply(self, frame: Frame, seed: int) -> Array:
        if self.condition is None:
            return frame.image
        for one in self.beneath:
            frame = replace(frame, image=one.apply(frame, seed))
        frame = _keyed_by_pixels(frame)
        randomness = Randomness(seed, frame.info, self.condition.name)
        if self.unit:
            quantity = self.severity / self.unit.scale(Setting.of(frame))
        else:
            quantity = self.condition.quantity(self.severity)
        return self.condition.apply(frame, quantity, randomness)


def _plain_name(variant: Variant) -> str:
    return variant.condition.name if variant.condition else CLEAN


def combined(parts: Iterable[Variant]) -> Variant:
    """Distinct built-in conditions on one frame, in any order. None at all is `clean`."""
    *beneath, top = sorted(parts, key=lambda one: CONDITIONS[_plain_name(one)].order) or [Variant()]
    # Rounded as the name is, since the name keys the cache.
    rounded = (replace(one, severity=float(f"{one.severity:g}")) for one in beneath)
    return replace(top, beneath=tuple(rounded))


def _severities(entry: str, text: str, hint: str = "") -> list[float]:
    try:
        low, dots, high = text.partition("..")
        steps = range(int(low), min(int(high), WORST + 1) + 1) if dots else [text]
        severities = [float(step) for step in steps]
    except ValueError:
        severities = []
    if not severities or not all(MILDEST <= severity <= WORST for severity in severities):
        raise InputError(
            f"condition '{entry}': a severity is a number from 1 to 5, as in fog:3, fog:2.5 or "
            f"fog:1..5.{hint}"
        )
    return severities


def _in_unit(entry: str, name: str, amount: float, spelling: str) -> Variant:
    if name not in CONDITIONS:
        raise InputError(f"condition '{entry}': a unit goes with one condition, as in fog:80m.")
    unit = CONDITIONS[name].unit
    assert unit is not None
    if spelling.lower() not in unit.spellings or not unit.least <= amount <= unit.most:
        raise InputError(f"condition '{entry}': give a severity from 1 to 5.{_unit_hint(name)}")
    # Rounded as its name is, so that the name leads back to it.
    return Variant(CONDITIONS[name], float(f"{amount:g}"), unit=unit)


def _unit_hint(name: str) -> str:
    if name not in CONDITIONS or not (unit := CONDITIONS[name].unit):
        return ""
    shown = unit.spellings[0]
    return (
        f" Or give its own unit, from {name}:{unit.least:g}{shown} to {name}:{unit.most:g}{shown}."
    )


def _built_in(typed: str) -> str | None:
    return next((known for known in _NAMES if class_key(known) == class_key(typed)), None)


def _parse_combined(entry: str) -> list[Variant]:
    texts = entry.split("+")
    parts = [_parse(text) for text in texts if text.strip()]
    names = [name for part in parts for name in set(map(_plain_name, part))]
    if len(parts) < len(texts) or CLEAN in names or len(set(names)) < len(names):
        raise InputError(
            f"condition '{entry}': + joins different conditions, as in fog:2+noise:4, and takes "
            "neither clean nor all."
        )
    if prod(map(len, parts)) > _MOST_COMBINATIONS:
        raise InputError(
            f"condition '{entry}': more than the limit of {_MOST_COMBINATIONS:,} combinations. "
            "Give each part one severity."
        )
    return [combined(choice) for choice in product(*parts)]


def _parse(entry: str) -> list[Variant]:
    if "+" in entry:
        return _parse_combined(entry)
    typed, colon, level = (part.strip() for part in entry.partition(":"))
    name = _built_in(typed)
    if name is None:
        hint = " Repeat the name for each severity: fog:1,fog:3." if typed[:1].isdigit() else ""
        raise InputError(unknown_name("condition", typed, _NAMES) + hint)
    if name == CLEAN and level not in ("", "0"):
        raise InputError(f"condition '{entry}': clean has no severity.")
    if amount := _AMOUNT.fullmatch(level):
        return [_in_unit(entry, name, float(amount[1]), amount[2])]
    is_given = colon and name != CLEAN
    severities = _severities(entry, level, _unit_hint(name)) if is_given else _DEFAULT_SEVERITIES
    degraded = [
        Variant(CONDITIONS[member], severity) for member in _NAMES[name] for severity in severities
    ]
    return [Variant(), *degraded] if name in (CLEAN, "all") else degraded


def built_in_variant(name: str, severity: float) -> Variant | None:
    """From a result set's two columns. None for a user's own condition."""
    if not all(_built_in(part.partition(":")[0]) for part in variant_name(name, 1).split("+")):
        return None
    is_exact = name == CLEAN or _IN_UNIT.fullmatch(name)
    return _parse(variant_name(name, severity) if is_exact else f"{name}:{float(severity)!r}")[0]


def in_order(variants: Iterable[Variant]) -> tuple[Variant, ...]:
    """Each once: clean, then as the catalog lists them."""
    rank = {name: place for place, name in enumerate([CLEAN, *CONDITIONS])}
    return tuple(
        sorted(
            set(variants), key=lambda one: (rank.get(one.name, len(rank)), one.name, one.severity)
        )
    )


def by_condition(variants: Iterable[Variant]) -> list[list[Variant]]:
    """The severities of each condition."""
    return [list(own) for _, own in groupby(in_order(variants), lambda one: one.name)]


def _own_variants(entries: Iterable[Function | Mapping[str, Function]]) -> Iterator[Variant]:
    known: dict[str, tuple[Function, Condition]] = {}
    for entry in entries:
        own_name = getattr(entry, "__name__", type(entry).__name__)
        named = entry if isinstance(entry, Mapping) else {own_name: entry}
        for key, function in named.items():
            name, colon, level = key.partition(":")
            if not callable(function):
                raise InputError(
                    f"condition {function!r:.60}: give a name such as 'fog:3', or a function."
                )
            if _built_in(name) or (name in known and known[name][0] is not function):
                raise InputError(
                    f"two conditions are called '{name}'. "
                    f"Rename yours, or give it as {{'new_name': function}}."
                )
            if name not in known:
                known[name] = function, custom_condition(name, function)
            severities = _severities(key, level) if colon else _DEFAULT_SEVERITIES
            yield from (Variant(known[name][1], severity) for severity in severities)


def with_functions_loaded(entries: Iterable[ConditionLike]) -> list[ConditionLike]:
    """Loads each `module:function` or `file.py:function:3`.

    This runs code, so it is for what the user typed, and never for what a file says.
    """
    load, loaded = cache(load_named), list[ConditionLike]()
    for entry in entries:
        for part in entry.split(",") if isinstance(entry, str) else [entry]:
            match = _FUNCTION.fullmatch(part.strip()) if isinstance(part, str) else None
            if match and not _built_in(match[1]):
                part = {match[2] + (match[3] or ""): load(match[1], match[2])}
            loaded.append(part)
    return loaded


def function_files(entries: Iterable[str]) -> list[Path]:
    """Where, from the working folder, the code that these entries name would be."""
    matches = (_FUNCTION.fullmatch(part.strip()) for entry in entries for part in entry.split(","))
    modules = (match[1] for match in matches if match and not _built_in(match[1]))
    return [module_file(module) for module in modules if module != "builtin"]


def parse_conditions(entries: Iterable[ConditionLike]) -> tuple[Variant, ...]:
    """A name without a severity means 1, 3 and 5. `all` includes `clean`."""
    typed = list(entries)
    parts = [part for entry in typed if isinstance(entry, str) for part in entry.split(",")]
    variants = [variant for part in parts if part.strip() for variant in _parse(part)]
    variants += _own_variants(entry for entry in typed if not isinstance(entry, str))
    if not variants:
        raise InputError("no condition is named. Give `clean`, or a list such as clean,fog:3.")
    return in_order(variants)


def stored_names(entries: Iterable[ConditionLike]) -> tuple[str, ...]:
    """For a file to list. Groups are spelt out, so that a condition added later joins none."""
    typed = list(entries)
    texts = [entry for entry in typed if isinstance(entry, str)]
    if len(texts) < len(typed) or function_files(texts):
        raise InputError(
            "--conditions: a recording holds no code, so it can list only built-in conditions. "
            "Give your function to the run that replays it, or to `eyechart export`."
        )
    # A name rounds its severity, and that can change the pixels.
    return tuple(
        str(one) if _parse(str(one)) == [one] else f"{one.name}:{one.severity!r}"
        for one in parse_conditions(texts)
    )


def default_variants(source: Source) -> tuple[Variant, ...]:
    """Those that a source lists for itself."""
    for entry, place in zip_longest(source.conditions, source.condition_places):
        try:
            parse_conditions([entry])
        except InputError as error:
            raise InputError(f"{place or source.name}: conditions: {error}") from error
    return parse_conditions(source.conditions)
