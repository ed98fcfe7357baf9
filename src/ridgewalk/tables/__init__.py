"""Files and data frames as blocks of numbers, and the encoding that a model stores."""

from ridgewalk.tables.batch import Batch
from ridgewalk.tables.dialect import has_semicolons_and_commas
from ridgewalk.tables.encoding import Encoding
from ridgewalk.tables.format import Format
from ridgewalk.tables.novelty import Novelty
from ridgewalk.tables.profiles import Profile, Reread, profile
from ridgewalk.tables.roles import Roles
from ridgewalk.tables.survey import Survey
from ridgewalk.tables.table import Table, open_table
from ridgewalk.tables.writing import write_table

__all__ = [
    "Batch",
    "Encoding",
    "Format",
    "Novelty",
    "Profile",
    "Reread",
    "Roles",
    "Survey",
    "Table",
    "has_semicolons_and_commas",
    "open_table",
    "profile",
    "write_table",
]
