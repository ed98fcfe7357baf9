"""The options that shaped a fit and that its figures do not show, for the summary to state."""

from ridgewalk.descent.trace import Trace
from ridgewalk.model.design.coding import controls_of
from ridgewalk.model.design.posing import PosedTable
from ridgewalk.model.record import Choices
from ridgewalk.viz.labels import run_settings


def choices_of(posed: PosedTable, trace: Trace | None) -> Choices:
    options, terms = posed.options, posed.terms
    free = controls_of(posed.encoding, options)
    each = zip(terms.feature_map.names, terms.variables, strict=True)
    products = (name for name, made_of in each if len(made_of) > 1 and {*made_of} <= {*free})
    return Choices(
        formula=options.formula,
        unpenalized=tuple(free),
        unpenalized_products=tuple(products),
        excluded=tuple(map(str, options.exclude)),
        group=tuple(map(str, options.group)),
        time=options.time,
        degree_chosen=options.degree == "auto",
        seed=int(options.seed),
        descent=", ".join(run_settings(trace)) if trace else None,
    )
