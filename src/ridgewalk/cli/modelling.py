"""`fit` and `predict`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from ridgewalk.cli.flags import COLUMNS, FILE, MODEL, SOLVER, Files, Target, source, with_flags
from ridgewalk.errors import InputError, warn
from ridgewalk.files import check_writable
from ridgewalk.model.options import Options


@with_flags(MODEL, COLUMNS, SOLVER, FILE)
def fit(
    files: Files,
    *,
    target: Target = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="MODEL.json", help="Save the model.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="PAGE.html", help="Write a report.")
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print one JSON object, at full precision.")
    ] = False,
    options: dict[str, Any],
) -> None:
    """Fit a table, with the penalty chosen by cross-validation."""
    import json

    from ridgewalk.model.fitting import fit_posed
    from ridgewalk.model.posing import pose

    if output and report:
        check_writable(report, [output])
    outputs = tuple(filter(None, (output, report)))
    with pose(source(files), Options(target, **options), outputs) as posed:
        model, notes = fit_posed(posed)
        warn(notes)
        if report:
            model.report(report)
    if output:
        model.save(output)
    print(json.dumps(model.to_dict(), indent=2) if as_json else model)


@with_flags(FILE)
def predict(
    model_file: Annotated[
        Path, typer.Argument(metavar="MODEL.json", help="From fit -o.", show_default=False)
    ],
    files: Files,
    *,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="OUT.csv",
            help="CSV, TSV, gzip or Parquet; by default standard output.",
        ),
    ] = None,
    interval: Annotated[
        bool, typer.Option("--interval", help="Add prediction_lower and prediction_upper.")
    ] = False,
    level: Annotated[
        float | None, typer.Option(metavar="P", help="The intervals' coverage; 0.95 by default.")
    ] = None,
    options: dict[str, Any],
) -> None:
    """Copy a table, adding a column "prediction"."""
    from ridgewalk.display import progress_bar
    from ridgewalk.model.loading import load
    from ridgewalk.model.model import Model, table_of
    from ridgewalk.model.predicting import Predictions
    from ridgewalk.tables.dialect import has_semicolons_and_commas
    from ridgewalk.tables.format import Format
    from ridgewalk.tables.io.writing import write_table

    model = load(model_file)
    if not isinstance(model, Model):
        raise InputError(f"{model_file} is a summary, not a model. Make a model with fit -o.")
    table = table_of(source(files), Format(**options))
    if output:
        check_writable(output, [model_file, *table.paths])
    predictions = Predictions(model.record, table, 0.95 if interval and level is None else level)
    decimal_comma = has_semicolons_and_commas(table, model.record.encoding)
    # Rows on the terminal are their own progress.
    with progress_bar(
        "Predicting", None if output or not sys.stdout.isatty() else False
    ) as table.on_progress:
        write_table(predictions.frames(), output, decimal_comma=decimal_comma)
    for note in predictions.notes:
        print(f"note: {note}", file=sys.stderr)
