"""Which of a model's terms a name means, in whichever way it is spelt."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import product

from ridgewalk.errors import InputError
from ridgewalk.model.estimates import listed_terms
from ridgewalk.model.record import Record
from ridgewalk.names import nearest
from ridgewalk.tables.columns import Category
from ridgewalk.wording import quoted

Spelling = tuple[str, ...]
Meaning = tuple[int, ...] | str  # positions among the listed terms, or why the name has none
INTERCEPT = "intercept", "(intercept)", "const"
_CATEGORY = re.compile(r"^(?:C|factor|as\.factor)\(((?:[^,()]|\([^()]*\))+)(,.*)?\)")


def factors(name: str) -> list[str]:
    """The parts between those colons that no bracket encloses."""
    parts, depth = [""], 0
    for character in name:
        depth += (character in "([") - (character in ")]")
        if character == ":" and depth <= 0:
            parts.append("")
        else:
            parts[-1] += character
    return parts


def spelling(name: str) -> Spelling:
    """What is left without case, spaces, quotes, the order of factors and statsmodels' wrappers."""

    def plain(factor: str) -> str:
        factor = _CATEGORY.sub(r"\1", factor).replace("[T.", "[")
        factor = re.sub(r"""^Q\(['"](.+)['"]\)""", r"\1", factor)
        if factor.startswith("season("):
            factor = re.sub(r"""['"]|period=""", "", factor)
        return re.sub(r"^I\((.+)\)(?=\[|$)", r"\1", factor).casefold()

    return tuple(sorted(map(plain, factors(re.sub(r"[\s`]|\bnp\.", "", name).replace("**", "^")))))


def _spelt_out(factor: str) -> list[str]:
    """The factors that a spelling such as poly(a,3) or season(t,12,2) stands for."""
    if poly := re.fullmatch(r"poly\((.+),(?:degree=)?([1-9]\d{0,2})(,raw=\w+)?\)", factor):
        return [poly[1], *(f"{poly[1]}^{k}" for k in range(2, int(poly[2]) + 1))]
    if season := re.fullmatch(r"(season\(.+)(?:,harmonics=|,)([1-9]\d{0,2})\)", factor):
        waves = product(range(1, int(season[2]) + 1), ("sin", "cos"))
        return [f"{season[1]})[{wave}{k}]" for k, wave in waves]
    return [factor]


class TermNames:
    """A term's own name comes before a column's or an interaction's, which means all its terms."""

    def __init__(self, record: Record) -> None:
        self.names = names = [term.name for term in listed_terms(record)]
        columns, transforms, stems = (defaultdict[str, list[int]](list) for _ in range(3))
        for k, term in enumerate(listed_terms(record)):
            if term.column is not None:
                columns[term.column].append(k)
                if len(made_of := record.encoding.columns_in(term.column)) == 1:
                    transforms[made_of[0]].append(k)
            if "[" in term.name:
                stems[":".join(re.sub(r"\[[^\[]*\]$", "", f) for f in factors(term.name))].append(k)
        position = {name: k for k, name in enumerate(names)}
        products = {new: [position[old]] for new, old in _products(record) if old in position}
        none = "is not in this model, which " + (
            "has absorbed it" if record.encoding.absorbed else "was fitted without one"
        )
        constant = dict.fromkeys(INTERCEPT, (0,) if record.intercept else f"{none}. Leave it out")
        merged = transforms | stems | columns | products
        groups = {name: tuple(own) for name, own in merged.items()}
        own = {name: (k,) for k, name in enumerate(names)}

        # R runs a category's name and its level together.
        like_r = {re.sub(r"[][]", "", name): k for name, k in own.items() if "[" in name}

        self.exact: dict[str, Meaning] = {}
        self.loose: dict[Spelling, Meaning] = {}
        for tier in (like_r, constant, dict(_unlisted(record)), groups, own):
            spelt = defaultdict[Spelling, list[str]](list)
            for name in tier:
                spelt[spelling(name)].append(name)
            self.exact |= {} if tier is like_r else tier
            for key, (name, *others) in spelt.items():
                unclear = f"could be {' or '.join(map(quoted, [name, *others]))}. Spell it exactly"
                alike = all(tier[other] == tier[name] for other in others)
                self.loose[key] = tier[name] if alike else unclear
        self.exact.setdefault("Intercept", constant["intercept"])
        self.longest = max(map(len, self.exact))

    def find(self, name: str, *, exactly: bool) -> Meaning | None:
        if not exactly:
            return self.loose.get(key := spelling(name)) or self._union(key)
        in_quotes = len(name) > 2 and name[0] == name[-1] == "`"
        return self.exact.get(name, self.exact.get(name[1:-1]) if in_quotes else None)

    def _union(self, key: Spelling) -> Meaning | None:
        """Of a name that a formula expands, if the model has all that it expands to."""
        found: list[int] = []
        for each in product(*map(_spelt_out, key)):
            if not isinstance(own := self.loose.get(tuple(sorted(each))), tuple):
                return None
            found += own
        return tuple(dict.fromkeys(found))

    def unknown(self, name: str) -> InputError:
        advice = nearest(name, self.names, "terms")
        return InputError(f"The model has no term {quoted(name)}. {advice}")


def _products(record: Record) -> Iterator[tuple[str, str]]:
    """For each product that a degree makes, such as "a^2 b", its name with colons and its own."""
    if record.degree > 1:
        features, columns = record.feature_map, record.encoding.terms
        for name, source in zip(features.names, features.sources, strict=True):
            if len(powers := {j: source.count(j) for j in source}) > 1:
                yield ":".join(columns[j] + f"^{n}" * (n > 1) for j, n in powers.items()), name


def _unlisted(record: Record) -> Iterator[tuple[str, str]]:
    for name in record.encoding.explained:
        yield name, "has no estimate, as the absorbed levels account for it. Absorb fewer"
    for feature in record.encoding.features:
        if feature.name in record.encoding.absorbed:
            yield feature.name, "is absorbed, so it has no terms. Fit it as a category to test it"
        elif isinstance(feature, Category) and feature.reference:
            yield (
                feature.term(feature.levels[0]),
                "is the level that the others are measured from. Write 0 in its place",
            )
