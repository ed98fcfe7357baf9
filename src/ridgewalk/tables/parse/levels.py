"""When two cells are the same level. Each function works on a column's distinct values at once."""

from collections import Counter
from string import ascii_lowercase

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ridgewalk.data.sampling import scramble
from ridgewalk.tables.chunk import Integers
from ridgewalk.tables.parse.spelling import (
    DATE_PATTERN,
    read_compact_dates,
    read_dates,
    read_moments,
)

MISSING = ""  # the level of a missing value

# Case means nothing in a word, but it does in a code such as Aa, mPa, x7Qk or the genotype AABB.
_WORD = r"\b(\p{L}*(\p{Ll}{3}|\p{Lu}{3})\p{L}*|\p{Lu}\p{Ll}{2})\b|^(?i:no)$"
_GENOTYPE = f"^({'|'.join(2 * letter for letter in ascii_lowercase)})+$"


def factorize(column: pl.Series) -> tuple[pl.Series, Integers]:
    """The distinct values, with any null, and which of them each cell has."""
    if len(column) == 1:  # a single record, on which each call of Polars takes the time
        return column, np.zeros(1, np.int64)
    cells = column.to_physical()
    if len(cells) < 100_000 or cells.dtype.is_float() or "128" in str(cells.dtype):
        distinct = column.drop_nulls().unique().extend_constant(None, int(cells.has_nulls()))
        return distinct, positions(cells, distinct.to_physical()) % max(1, len(distinct))
    coded = cells.to_arrow().dictionary_encode("encode")  # fast enough here to repay its import
    codes, example = coded.indices.to_numpy().astype(np.int64), np.empty(len(coded.dictionary), int)
    example[codes] = np.arange(len(codes))
    return column.gather(example), codes


def read_levels(text: pl.Series) -> pl.Series:
    """The name of each level: 1.0 is 1, TRUE is true, and accents, spaces and times are uniform."""
    if not text.str.contains("[^0-9A-Za-z_]|^(?i:true|false)$").any():
        return text
    names = (
        text.str.strip_chars()
        .str.normalize("NFC")
        .str.replace_all(r"\s{2,}|[^\S ]", " ")
        .str.replace(r"^(-?[0-9]+)(\.0+|,00?)$|^([0-9]{2}:[0-9]{2}):00(\.0+)?$", "${1}${3}")
        .str.replace("(?i)^true$", "true")
        .str.replace("(?i)^false$", "false")
    )
    if names.str.contains("^[0-9-]{10}[T ]").any():
        moments = read_moments(names).dt.to_string("%F %T%.f").str.strip_suffix(" 00:00:00")
        names = moments.fill_null(names)
    return names


def level_keys(names: pl.Series) -> pl.Series:
    """Names with one key are one level, such as Bern, BERN, Bern. and Ｂｅｒｎ, or true and 1."""
    if not names.str.contains("[^0-9a-z_]|^(true|false)$").any():
        return names
    text = names.str.normalize("NFKC").str.replace(r"(\p{L})\.$", "${1}")
    lower = text.str.to_lowercase()
    word = text.str.contains(_WORD) & ~lower.str.contains(_GENOTYPE)
    return lower.zip_with(word, text).replace({"true": "1", "false": "0"})


def level_values(names: pl.Series) -> pl.Series:
    """The number that each name is, if a float holds it: a reader may have made 007 into 7."""
    values = names.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return values.set(values.abs() >= 2**53, None)


def level_days(names: pl.Series) -> pl.Series:
    """The date that each name is, as far as they show whether the day or the month is first."""
    days = read_compact_dates(level_values(names).to_numpy())
    dated = names.str.contains(DATE_PATTERN)
    if dated.any():
        day_first, month_first, short = read_dates(names.filter(dated)).T
        failures = np.isnan([day_first, month_first]).sum(axis=1)
        found = month_first if failures[1] < failures[0] else day_first
        doubtful = (failures[0] == failures[1]) & (day_first != month_first)
        days[dated.to_numpy()] = np.where(doubtful | (short == 1), np.nan, found)
    return pl.Series(days).fill_nan(None)


def positions(values: pl.Series, among: pl.Series) -> Integers:
    """Where each value is found, or −1 if that is nowhere or in more than one place."""
    if len(values) + len(among) < 1000 and among.dtype == pl.String:  # spare Polars's overhead
        counts = Counter(among.drop_nulls())
        place = {value: i for i, value in enumerate(among) if counts[value] == 1}
        return np.array([place.get(value, -1) for value in values.to_list()], np.int64)
    places = (among.is_unique() & among.is_not_null()).arg_true()
    found = values.replace_strict(among.gather(places), places, default=-1, return_dtype=pl.Int64)
    return np.asarray(found, np.int64)


def level_hashes(keys: pl.Series) -> NDArray[np.uint64]:
    """Zobrist's hash of keys that are not empty. Polars's own may differ between its versions."""
    lengths = keys.str.len_bytes().to_numpy().astype(np.int64)
    data = np.frombuffer(keys.str.join().item().encode(), np.uint8)
    starts = lengths.cumsum() - lengths
    places = np.arange(len(data)) - starts.repeat(lengths)
    return np.asarray(np.add.reduceat(scramble((256 * places + data).view(np.uint64)), starts))
