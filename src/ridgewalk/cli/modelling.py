"""`fit`, `predict` and `score`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ridgewalk.cli import flags
from ridgewalk.cli.flags import OUTPUT, Files, Target, flag, source, with_flags
from ridgewalk.dialects import shown
from ridgewalk.errors import InputError, warn
from ridgewalk.files import check_writable, same_file, together
from ridgewalk.model.options import Options
from ridgewalk.wording import bare

if TYPE_CHECKING:
    from ridgewalk.model.prediction.intervals import Kind
    from ridgewalk.model.record import Record
    from ridgewalk.tables.io.table import Table

ModelFile = Annotated[Path, typer.Argument(metavar="MODEL.json", help="From fit -o.")]
JSON = flag(False, None, "Print one JSON object, at full precision.", "--json")
LEVEL = "P", "The intervals' coverage; 0.95 by default."


@with_flags(flags.MODEL, flags.COLUMNS, flags.SOLVER, flags.FILE)
def fit(
    files: Files,
    *,
    target: Target = None,
    output: Path | None = flag(None, "MODEL.json", "Save the model.", *OUTPUT),
    report: Path | None = flag(None, "PAGE.html", "Write a report."),
    as_json: bool = JSON,
    options: dict[str, Any],
) -> None:
    """Fit a table, with the penalty chosen by cross-validation."""
    from ridgewalk.model.design.preparing import pose
    from ridgewalk.model.fitting import fit_posed

    if output and report:
        check_writable(report, [output])
    outputs = tuple(filter(None, (output, report)))
    with pose(source(files), Options(target, **options), outputs) as posed, together():
        model, notes = fit_posed(posed)
        warn(notes)
        if report:
            model.report(report)
        if output:
            model.save(output)
    print(json.dumps(model.to_dict(), indent=2) if as_json else model)


@with_flags(flags.FILE)
def predict(
    model_file: ModelFile,
    files: Files,
    *,
    output: Path | None = flag(
        None, "OUT.csv", "CSV, TSV, gzip or Parquet; by default standard output.", *OUTPUT
    ),
    interval: bool = flag(False, None, "Add prediction_lower and prediction_upper.", "--interval"),
    mean_interval: bool = flag(False, None, "Add mean_lower and mean_upper.", "--mean-interval"),
    level: float | None = flag(None, *LEVEL),
    strict: bool = flag(False, None, "Refuse unseen levels and missing values.", "--strict"),
    options: dict[str, Any],
) -> None:
    """Copy a table, adding a column "prediction"."""
    from ridgewalk.display import progress_bar
    from ridgewalk.model.prediction.new_rows import has_semicolons_and_commas
    from ridgewalk.model.prediction.predicting import Predictions
    from ridgewalk.tables.io.writing import write_table

    record, table = _opened(model_file, files, options, output)
    kinds: list[Kind] = ["mean"] if mean_interval else []
    if interval or (level is not None and not kinds):
        kinds.insert(0, "prediction")
    predictions = Predictions(record, table, kinds, 0.95 if level is None else level, strict=strict)
    decimal_comma = has_semicolons_and_commas(table, record.encoding)
    # Rows on the terminal are their own progress.
    show = None if output or not sys.stdout.isatty() else False
    with progress_bar("Predicting", show) as table.on_progress:
        write_table(predictions.frames(), output, decimal_comma=decimal_comma)
    _tell(predictions.notes)


@with_flags(flags.FILE)
def score(
    model_file: ModelFile,
    files: Files,
    *,
    level: float | None = flag(None, *LEVEL),
    as_json: bool = JSON,
    options: dict[str, Any],
) -> None:
    """Measure a model's errors on a table that has the target too."""
    from ridgewalk.display import progress_bar
    from ridgewalk.model.prediction import scoring

    record, table = _opened(model_file, files, options, None)
    with progress_bar("Scoring") as table.on_progress:
        found = scoring.score(record, table, 0.95 if level is None else level)
    print(json.dumps(found.to_dict(), indent=2) if as_json else found)
    _tell(found.notes)


def _opened(
    model_file: Path, files: list[str], options: dict[str, Any], output: Path | None
) -> "tuple[Record, Table]":
    """The model and the table, provided that the output is neither."""
    from ridgewalk.model.loading import load
    from ridgewalk.model.model import Model, table_of
    from ridgewalk.tables.options import Format

    model = load(model_file)
    if not isinstance(model, Model):
        raise InputError(f"{bare(model_file)} is a summary, not a model. Make a model with fit -o.")
    table = table_of(source(files), Format(**options))
    if output:
        check_writable(output, [model_file, *table.paths])
    elif same_file(1, 0) or any(same_file(1, read) for read in (model_file, *table.paths)):
        raise InputError("The output is redirected to one of the inputs. Choose another file.")
    return model.record, table


def _tell(notes: tuple[str, ...]) -> None:
    for note in notes:
        print(f"note: {shown(note)}", file=sys.stderr)
