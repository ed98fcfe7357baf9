"""How a table's categories are coded: with a reference level, as a band, or eliminated."""

from itertools import chain

from ridgewalk.errors import InputError
from ridgewalk.model.design.products import bases_of, expanded
from ridgewalk.model.options import Options
from ridgewalk.model.reading.notes import about_explained, notes_on
from ridgewalk.model.reading.scan import MANY_LEVELS
from ridgewalk.names import match_names
from ridgewalk.tables.columns import Category, Column
from ridgewalk.tables.encoding import Encoding
from ridgewalk.tables.profile import TableProfile
from ridgewalk.wording import quoted

MAX_LEVELS_AS_COLUMNS, MAX_INDICATORS = 2000, 5000


def controls_of(encoding: Encoding, options: Options) -> list[str]:
    """The variables that were named as unpenalised, or are made of columns that were."""
    variables = [*encoding.names, *encoding.explained]
    known = list(dict.fromkeys([*variables, *chain(*map(encoding.columns_in, variables))]))
    named = match_names(options.unpenalized, known, "The model")
    made = (name for name in encoding.names if {*encoding.columns_in(name)} <= {*named})
    return [name for name in dict.fromkeys([*named, *made]) if name in encoding.names]


def encode(profile: TableProfile, options: Options, explained: tuple[str, ...] = ()) -> Encoding:
    """A penalty treats all levels alike only if each has an indicator. Without a penalty, one is
    the reference; unless there is no intercept, when the first such column stands in for it.

    The variables and products that absorbed levels have `explained` get no terms.
    """
    plain = profile.encoding().model_copy(update={"explained": explained})
    formula = options.formula is not None
    if plain.absorbed and options.batch_size is not None:
        raise InputError("Absorbed levels need all their rows in each step. Drop --batch-size.")
    controls, bases = controls_of(plain, options), bases_of(profile.selection.formula, plain)
    many = [f.name for f in plain.features if isinstance(f, Category) and len(f.levels) > 2]
    alike = set() if options.least_squares else {*many} - {*controls, *bases}
    free = [n for n in many if options.least_squares or n in (*controls, *plain.absorbed)]
    if formula:
        plain = expanded(plain, profile, options.fit_intercept, alike)
    else:
        kept = tuple(f for f in plain.features if f.name not in explained)
        plain = plain.model_copy(update={"features": kept})
    if not (plain.products or {*plain.names} - {*plain.absorbed}):
        notes = " ".join([*notes_on(profile), *about_explained(plain)])
        raise InputError(f"No column is left to predict from. {notes}".strip())
    categories = {f.name: f for f in plain.features if isinstance(f, Category)}
    # Elimination gives each level a free effect, or one that is shrunk to the average.
    as_columns = plain.crossed | (bases.keys() - {*free})
    if formula and not options.fit_intercept:
        as_columns |= {name for name, category in categories.items() if category.reference}
    eliminated = _eliminated(categories, plain.absorbed, as_columns, options)
    free.sort(key=lambda name: name != eliminated)
    referenced = [] if formula else free[not (options.fit_intercept or plain.absorbed) :]

    def coded(variable: Column, own_terms: bool) -> Column:
        if not isinstance(variable, Category):
            return variable
        name, count = variable.name, len(variable.levels)
        own = dict[str, object](coded=own_terms and name == eliminated)
        own["reference"] = variable.reference or name in referenced
        if options.banded and name in alike and not (own_terms and name in plain.absorbed):
            own |= {"band": True, "shares": (1 / count,) * count}
            own["row_shares"] = variable.shares if name in plain.crossed else ()
            own["zero_mean"] = bool(options.fit_intercept)
        return variable.model_copy(update=own)

    features = tuple(coded(variable, True) for variable in plain.features)
    operands = tuple(coded(variable, False) for variable in plain.operands)
    return plain.model_copy(update={"features": features, "operands": operands})


def _eliminated(
    categories: dict[str, Category],
    absorbed: tuple[str, ...],
    as_columns: set[str],
    options: Options,
) -> str | None:
    """The largest absorbed category, or else the largest of all if that pays and can be done."""
    sizes = {name: len(category.levels) for name, category in categories.items()}
    candidates = absorbed or [name for name in sizes if name not in as_columns]
    if (largest := max(candidates, key=sizes.__getitem__, default=None)) is None:
        _check_size(sizes)
        return None
    obstacles = {
        f"--cv {options.cv}": options.cv in ("loo", "gcv"),
        "The lasso": bool(options.l1) and not absorbed,
        "--df": options.df is not None and not absorbed,
        "A descent": options.solver != "exact" and not absorbed,
    }
    obstacle = next((what for what, applies in obstacles.items() if applies), None)
    needed = bool(absorbed) or sizes[largest] > MAX_LEVELS_AS_COLUMNS
    if obstacle and needed:
        remedy = "Give a number of folds" if "--cv" in obstacle else "Give --absorb"
        raise InputError(
            f"{obstacle} needs a column for each of the {sizes[largest]:,} levels of "
            f"{quoted(largest)}, which are {'absorbed' if absorbed else 'too many'}. {remedy}."
        )
    robust = options.least_squares and options.kind_of_errors != "classical"
    pays = sizes[largest] > MANY_LEVELS and not (obstacle or robust)
    eliminated = largest if needed or pays else None
    _check_size({name: size for name, size in sizes.items() if name != eliminated and size > 2})
    return eliminated


def _check_size(levels: dict[str, int]) -> None:
    name, total = max(levels, key=levels.__getitem__, default=""), sum(levels.values())
    if total > MAX_INDICATORS or levels.get(name, 0) > MAX_LEVELS_AS_COLUMNS:
        raise InputError(
            f"Column {quoted(name)} has {levels[name]:,} levels. Beside the largest category, or "
            f"the largest absorbed one, the limit is {MAX_LEVELS_AS_COLUMNS:,} a column and "
            f"{MAX_INDICATORS:,} in all, and the table has {total:,}. Leave it out with --exclude, "
            "use it as --group, or merge its rare levels."
        )
