"""The options that shaped a fit and that its figures do not show, for the summary to state."""

from ridgewalk.descent.trace import Trace
from ridgewalk.model.posing import PosedTable
from ridgewalk.model.record import Choices
from ridgewalk.options import as_names
from ridgewalk.tables.io.header import match_names
from ridgewalk.viz.labels import run_settings


def choices_of(posed: PosedTable, trace: Trace | None) -> Choices:
    options, terms = posed.options, posed.terms
    free = match_names(options.unpenalized, posed.encoding.columns, "The model")
    sources = posed.encoding.sources
    made_of_free = terms.feature_map.made_of([j for j, name in enumerate(sources) if name in free])
    products = (terms.feature_map.names[j] for j in made_of_free if terms.columns[j] is None)
    return Choices(
        unpenalized=tuple(free),
        unpenalized_products=tuple(products),
        excluded=tuple(map(str, options.exclude)),
        group=tuple(map(str, as_names(options.group or (), "group"))),
        time=options.time,
        degree_chosen=options.degree == "auto",
        seed=int(options.seed),
        descent=", ".join(run_settings(trace)) if trace else None,
    )
