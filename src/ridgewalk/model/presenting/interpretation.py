"""What a model's figures mean, in sentences for the report."""

from collections.abc import Callable, Iterator

from ridgewalk.display import number, percent, percent_share
from ridgewalk.model.effects import (
    bent_columns,
    columns_of_effects,
    effect_ranges,
    stands_alone,
    terms_beyond_levels,
    terms_by_column,
    widest_effect,
)
from ridgewalk.model.measuring.findings import EXACT_R2
from ridgewalk.model.presenting.describe import is_centred, is_compared, largest
from ridgewalk.model.record import Record, Term
from ridgewalk.wording import listed, quoted

HIGH_VIF = 10
WORTH_NAMING = 0.05  # of the largest effect
TRACE = 1e-5  # of the residual sd: what a huge alpha leaves of an effect
MOST_CROSSED = 8  # columns whose products are looked into
WHOLE_NAME = 300  # characters; the page wraps long names, and cut ones could look alike


def interpretation(record: Record) -> list[str]:
    return [*_of_the_fit(record), *_of_the_columns(record), *_of_the_terms(record)]


def _of_the_fit(record: Record) -> Iterator[str]:
    f, choices, target = record.figures, record.choices, quoted(record.encoding.target, WHOLE_NAME)
    variation = f"{'weighted ' * bool(record.weights)}variation of {target}"
    within = f.within_r2 is not None and (
        f", absorbed levels included, and {percent_share(f.within_r2)} of what those leave"
    )
    yield (
        f"In the rows it was fitted to, the model accounts for {percent_share(f.r2)} of the "
        f"{variation}{' about zero' * (not is_centred(record))}{within or ''}."
    )
    if f.r2 >= EXACT_R2 and f.rank + is_centred(record) >= f.rows_used:
        yield "There are enough terms to fit any target in these rows, so that proves nothing."
    elif f.r2 >= EXACT_R2 and not any("leaked" in finding for finding in record.findings):
        yield (
            "The fit is all but exact. Check that no feature is made from the target, that the "
            "target varies, and that no row is a total."
        )
    if (error := f.cv_rmse if f.nested_rmse is None else f.nested_rmse) is not None:
        rows = f"rows of a new {quoted(choices.group[0])}" if choices.group else None
        rows = "later rows" if choices.time else rows or "new rows like these"
        unit = f" in {target}" * bool(record.scale)
        kind = "weighted RMSE" if record.weights else "RMSE"
        yield f"On {rows}, expect a typical error ({kind}) of {number(error, 3)}{unit}."
    if f.cv_rmse and f.ols_cv_rmse and is_compared(record) and f.r2 < EXACT_R2:
        gain = 1 - f.cv_rmse / f.ols_cv_rmse
        if abs(gain) < 0.01:
            yield f"The penalty hardly changes the {f.cv} error."
        elif gain > 0:
            yield f"The penalty lowers the {f.cv} error by {percent_share(gain)}."
        else:
            yield f"The penalty raises the {f.cv} error by {-gain:,.0%}."


def _of_the_columns(record: Record) -> Iterator[str]:
    """By column and not by term, since a level, a power or a gap cannot change by itself."""
    f, encoding, terms = record.figures, record.encoding, terms_by_column(record)
    if (f.r2 if f.adjusted_r2 is None else f.adjusted_r2) < 0.01:
        baseline = "the mean" if is_centred(record) else "zero"
        yield f"The terms predict hardly better than {baseline} does."
        return
    if beyond := largest(terms_beyond_levels(record), 3):
        each = (f"{quoted(t.name, WHOLE_NAME)} adds {number(t.coefficient, 3)}" for t in beyond)
        yield f"Beyond the absorbed levels, one unit of {listed(each)}."
    ranges, features = effect_ranges(record), columns_of_effects(record)

    def is_determined(name: str) -> bool:
        unmeasured = not (f.errors and terms.get(name)) or features[name] == encoding.coded
        return unmeasured or terms[name][0].standard_error is not None

    def change(name: str) -> str:
        size = number(ranges[name], 3)
        if features[name].kind == "category":
            return f"{size} between its levels"
        if record.degree > 1 or name in bent_columns(record):
            return f"{size} along its curve"
        if not stands_alone(record, name):
            return f"by {size}"
        return f"{'up' if terms[name][0].coefficient > 0 else 'down'} by {size}"

    known = list(filter(is_determined, ranges))
    moving = (name for name in known if ranges[name] > TRACE * (f.sigma or 0))
    top = sorted(moving, key=lambda name: -ranges[name])[:3]
    top = [name for name in top if ranges[name] > WORTH_NAMING * ranges[top[0]]]
    if changes := [f"{quoted(name, WHOLE_NAME)} ({change(name)})" for name in top]:
        which = "column with a standard error" if len(known) < len(ranges) else "column"
        which = f"other {which}" if beyond else which
        what = f"the fit of {quoted(encoding.target)}" if record.scale else "the prediction"
        others = f", with the others {held_how(record)}" * (len(features) > 1)
        yield (
            f"As one {which} goes through its range{others}, {what} changes"
            f"{' most' * (len(known) > 1)} for {listed(changes)}. That shows association, not "
            "cause."
        )
    for name in [name for name in known if name in encoding.crossed][:MOST_CROSSED]:
        size, where = widest_effect(record, name)
        if size > max(2 * ranges[name], WORTH_NAMING * max(ranges.values())):
            yield (
                f"The effect of {quoted(name, WHOLE_NAME)} is much larger for some rows than on "
                f"average: {number(size, 3)} where {where}."
            )


def held_how(record: Record) -> str:
    """Products make one column's effect depend on the values of the others."""
    encoding = record.encoding
    joint = any(len(encoding.columns_in(name)) > 1 for name in encoding.names)
    joint |= any(len(product.factors) > 1 for product in encoding.products)
    return "at their means" if record.degree > 1 or joint else "held fixed"


def _of_the_terms(record: Record) -> Iterator[str]:
    f = record.figures
    if unsure := _terms_where(record, lambda term: (term.lower or 0) < 0 < (term.upper or 0)):
        yield f"The {percent(record.level)} interval includes zero for {unsure}."
    if tangled := _terms_where(record, lambda term: (term.vif or 0) > HIGH_VIF):
        yield f"Other terms nearly repeat these (VIF over {HIGH_VIF}): {tangled}."
    if f.l1:
        kept = sum(term.coefficient != 0 for term in record.terms)
        yield f"The l1 penalty kept {kept:,} of {len(record.terms):,} terms."


def _terms_where(record: Record, holds: Callable[[Term], bool]) -> str:
    """Several levels of a category are counted. A curve's straight part says little by itself."""
    bent, terms, named = bent_columns(record), terms_by_column(record), []
    for feature in {each.name: each for each in record.encoding.variables}.values():
        found = [] if feature.name in bent else list(filter(holds, terms[feature.name]))
        if feature.kind == "category" and len(found) > 2:
            named.append(f"{len(found):,} levels of {quoted(feature.name, WHOLE_NAME)}")
        else:
            named += [quoted(term.name, WHOLE_NAME) for term in found]
    products = (term for term in record.terms if term.column is None and holds(term))
    return listed([*named, *(quoted(term.name, WHOLE_NAME) for term in products)])


def reading_guide(record: Record) -> list[str]:
    """How to read this model's table of coefficients."""
    f, encoding = record.figures, record.encoding
    shown = [each for each in encoding.features if each.name not in encoding.absorbed]
    said = {
        "Coefficients are in the data's own units.": True,
        "That of a date is for one day.": any(each.kind == "date" for each in shown),
        "A term that is also in a product is for where the product's other factors are 0.": any(
            len(product.factors) > 1 for product in encoding.products
        ),
        "A standardised one is for one standard deviation of its term.": True,
        "Where every level of a category has a term, read the differences between them.": any(
            each.kind == "category" and not each.reference for each in shown
        ),
        "A curve's straight part is not its slope: see Effects.": bool(bent_columns(record)),
        "An l1 penalty leaves no standard errors.": f.l1 > 0,
        "The penalty shrinks coefficients on purpose, so the intervals are posterior ones: they "
        "take the penalised effects to be scattered around zero. There are no p-values.": f.errors
        == "posterior",
    }
    return [sentence for sentence, applies in said.items() if applies]
