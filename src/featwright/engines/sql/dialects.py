"""The SQL dialects.

To add a dialect, add one `Dialect` record below. sqlglot translates each operator's SQL from
DuckDB's, so a record holds only what sqlglot cannot translate.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from featwright.errors import InputError, did_you_mean

MAX_QUERY = 1_000_000


@dataclass(frozen=True)
class Dialect:
    """How one database differs from the others. In its SQL, `{x}` is a column or a value.

    Attributes:
        name: What sqlglot calls it.
        aliases: Other names that users may give.
        is_text: Whether the column's type is text, or an enum of texts.
        fail: Stops the query with the text `{message}`, in the place of a value of `{type}`.
        number: The column as a 64-bit float. A 32-bit one has the value that a client is sent.
        not_number: Finds what `number` would not refuse by itself, or not clearly.
        date: The column as a timestamp in UTC.
        text: The column as text, with 5.0 spelled 5, and with no collation that could make two
            different texts equal.
        iso_text: The column as text, where a plain cast spells a date as the session likes.
        byte_order: Text that sorts by code point.
        distinct_words: How many different parts a text's spaces divide it into.
        composed: Text with its accents composed. Without that, `has_marks` finds one that is not.
        is_bare: Finds text that needs no trimming, where that is much faster than to trim it.
        is_moment: Finds a date that needs no checks of its spelling, where those are slow.
        item: The one of the `{values}` at place `{x}`, counted from 1, where that is fast.
        place: The place of a key among the `{levels}`, counted from 0. `item` needs it.
        hashed_place: The same, for many texts. `{places}` is a JSON object of their places.
        number_place: The same, for a number among levels that are in order.
        compiles: Whether it compiles each branch of a CASE to machine code. For a long lookup that
            takes far longer than the query itself, so `item` is used for all of those.
        total_weight: The sum of the `{weights}` of those `{terms}` that a text contains.
        timestamp: The type of a time with no zone.
        moment: A date, or ISO text, as a time of that `{type}`.
        partition: A key as PARTITION BY takes it.
        numbers: Selects some whole numbers as the column `{name}`. They are given as a list of
            `{values}`, and as `{rows}` in brackets.
        underestimates: Whether its planner expects almost no rows from a join on computed keys, and
            so tries every pair of rows in the joins that follow.
        same_row: Joins the lists `{x}` and `{y}` by all of their columns, where the database
            might otherwise merge by the first few, and try every pair for the rest.
        repeats_stages: Whether it may plan and run a WITH table anew for each use.
        indexed: Selects all of the table `{x}`, so that the planner indexes it for a join.
        has_frames: Whether the frame of a window function may have its own length on each row,
            and is then summed up in a tree, without subtracting.
        capitalises: Whether a name that was created without quotes is stored in capitals.
        escapes_names: Whether a quoted name has the escapes of text, which sqlglot may leave out.
        expands_settings: Whether it replaces `${name}` with a setting, even inside quotes.
        has_exact_literals: Whether even 1e0 is a decimal, whose quotients have few digits.
        too_long: What happens to a query of more than `MAX_QUERY` characters.
        translates: Whether it has TRANSLATE.
        functions: DuckDB's spelling of a call on `x`, and this dialect's.
        extremes: Its names for LEAST and GREATEST, where one null input makes them null.
        own_columns: Selects a table's own columns and none of `{steps}`. Where that cannot be
            said, each feature is a subquery.
        has_lateral: Whether a subquery that is joined may read the row that it is joined to.
        row: Carries the table's own columns through the steps.
        fence: Keeps the optimiser from merging steps, which would repeat each many times over.
        opaque: The number `x`, such that no filter on it is rewritten in terms of earlier steps.
    """

    name: str
    is_text: str
    fail: str
    number: str
    date: str
    text: str
    distinct_words: str
    aliases: tuple[str, ...] = ()
    iso_text: str = ""
    composed: str = ""
    has_marks: str = ""
    is_bare: str = ""
    is_moment: str = ""
    item: str = ""
    place: str = ""
    hashed_place: str = ""
    number_place: str = ""
    compiles: bool = False
    total_weight: str = ""
    timestamp: str = "TIMESTAMP"
    moment: str = "CAST({x} AS {type})"
    partition: str = "{x}"
    numbers: str = "SELECT {name} FROM (VALUES {rows}) AS v ({name})"
    underestimates: bool = False
    same_row: str = ""
    repeats_stages: bool = False
    indexed: str = ""
    has_frames: bool = False
    capitalises: bool = False
    escapes_names: bool = False
    expands_settings: bool = False
    has_exact_literals: bool = False
    too_long: str = ""
    translates: bool = True
    not_number: str = ""
    byte_order: str = "{x}"
    functions: Mapping[str, str] = field(default_factory=dict)
    extremes: tuple[str, str] | None = None
    own_columns: str = ""
    has_lateral: bool = False
    row: str = "t.*"
    fence: str = ""
    opaque: str = "{x}"


# The accents of Latin, Greek and Cyrillic, the parts of Hangul, and the voicing of kana.
_MARKS = "[\u0300-\u036f\u1160-\u11ff\u3099\u309a]"
# Each part of a date, with its code in STRFTIME.
_DATE_PARTS = {
    "YEAR": "Y",
    "MONTH": "m",
    "DAY": "d",
    "DAYOFYEAR": "j",
    "HOUR": "H",
    "MINUTE": "M",
}
# COALESCE gives a domain's base type.
_POSTGRES_TYPE = "PG_TYPEOF(COALESCE({x}, NULL))"
_POSTGRES_ISO = "(TO_JSON({x}) #>> '{{}}')"
# A client is sent a real as 0.1, and a plain cast would make that 0.10000000149.
_POSTGRES_REAL = "CAST(CAST({x} AS TEXT) AS DOUBLE PRECISION)"
_POSTGRES_IS_REAL = f"{_POSTGRES_TYPE} = CAST('real' AS REGTYPE)"
# Spark's TIMESTAMP reaches pandas on the session's clock, but a file in UTC. The two must agree.
_SPARK_ZONE_CHECK = (
    "WHEN TYPEOF({x}) = 'timestamp' AND "
    "CURRENT_TIMEZONE() NOT RLIKE '^(Etc/)?(UTC|GMT|Z|[+]00:00)$' THEN RAISE_ERROR('A TIMESTAMP "
    "column needs the time zone UTC. Set spark.sql.session.timeZone, or cast it to TIMESTAMP_NTZ.')"
)
_SPARK_EPOCH = "TIMESTAMP_NTZ '1970-01-01 00:00:00'"
_SPARK_MICROSECOND = "INTERVAL '0.000001' SECOND"

_ALL = (
    Dialect(
        "duckdb",
        is_text="(TYPEOF({x}) = 'VARCHAR' OR TYPEOF({x}) LIKE 'ENUM%')",
        fail="ERROR({message})",
        number="CAST({x} AS DOUBLE)",
        # The test of the type is settled once, and spares a column of floats the rest.
        not_number="TYPEOF({x}) <> 'DOUBLE' AND TRY_CAST({x} AS DOUBLE) IS NULL "
        "AND {x} IS NOT NULL",
        date="IF(REGEXP_MATCHES(CAST({x} AS TEXT), ':.*[-+Z]'), "
        "MAKE_TIMESTAMP(EPOCH_US(CAST({x} AS TIMESTAMPTZ))), CAST({x} AS TIMESTAMP))",
        text="(IF(TYPEOF({x}) IN ('DOUBLE', 'FLOAT'), "
        """REGEXP_REPLACE(CAST({x} AS TEXT), '[.]0$', ''), CAST({x} AS TEXT)) COLLATE "C")""",
        distinct_words="LEN(LIST_DISTINCT(STRING_SPLIT({x}, ' ')))",
        composed="NFC_NORMALIZE({x})",
        is_bare="ASCII({x}) BETWEEN 33 AND 126 AND ASCII({x}[-1]) BETWEEN 33 AND 126",
        is_moment="TYPEOF({x}) IN ('DATE', 'TIMESTAMP', 'TIMESTAMP_S', 'TIMESTAMP_MS', "
        "'TIMESTAMP_NS') AND ISFINITE(CAST({x} AS TIMESTAMP))",
        item="[{values}][{x}]",
        # DuckDB 1.0 gives 0 for a text that is not in the list.
        place="(CAST(NULLIF(LIST_POSITION([{levels}], {x}), 0) AS BIGINT) - 1)",
        # A cast that fails writes out every level in a message, so no unknown text may reach it.
        hashed_place="CASE WHEN {x} IN ({levels}) "
        "THEN CAST(ENUM_CODE(TRY_CAST({x} AS ENUM({levels}))) AS BIGINT) END",
        has_frames=True,
        own_columns="* EXCLUDE ({steps})",
    ),
    Dialect(
        "sqlite",
        is_text="TYPEOF({x}) = 'text'",
        # SQLite has no function that raises, but it repeats a bad JSON path in its error.
        fail="JSON_EXTRACT('0', {message})",
        number="CAST(NULLIF({x}, '') AS REAL)",
        not_number="CAST({x} AS REAL) <> NULLIF({x}, '')",
        date="STRFTIME('%Y-%m-%d %H:%M:%f', {x})",
        text="CAST(IIF(TYPEOF({x}) = 'real' AND {x} = CAST({x} AS INTEGER), "
        "CAST({x} AS INTEGER), {x}) AS TEXT)",
        distinct_words="(SELECT COUNT(DISTINCT value) FROM "
        """JSON_EACH('[' || REPLACE(JSON_QUOTE({x}), ' ', '","') || ']'))""",
        has_marks=f"{{x}} GLOB '*{_MARKS}*'",
        translates=False,
        # It expects few rows from many a subquery, and billions from a recursion.
        indexed="WITH RECURSIVE _fw_once(n) AS (SELECT 1 UNION ALL SELECT n FROM _fw_once WHERE 0) "
        "SELECT s.* FROM _fw_once CROSS JOIN {x} AS s",
        moment="STRFTIME('%Y-%m-%d %H:%M:%f', {x})",
        numbers="SELECT column1 AS {name} FROM (VALUES {rows})",
        functions={
            f"{part}(x)": f"CAST(STRFTIME('%{code}', {{x}}) AS INTEGER)"
            for part, code in _DATE_PARTS.items()
        }
        | {
            "ISODOW(x)": "(STRFTIME('%w', {x}) + 6) % 7 + 1",
            "EPOCH(x)": "STRFTIME('%s', {x}) + (STRFTIME('%f', {x}) - STRFTIME('%S', {x}))",
            "DATE_TRUNC('DAY', x)": "DATETIME({x}, 'start of day')",
            "MAKE_TIMESTAMP(x)": "STRFTIME('%Y-%m-%d %H:%M:%f', {x} / 1e6, 'unixepoch')",
        },
        extremes=("MIN", "MAX"),
        fence=" LIMIT -1 OFFSET 0",
    ),
    Dialect(
        "postgres",
        aliases=("postgresql",),
        # An enum's type has a name of the user's own.
        is_text=f"CAST({_POSTGRES_TYPE} AS TEXT) NOT IN ('smallint', 'integer', "
        "'bigint', 'numeric', 'real', 'double precision', 'boolean', 'date', "
        "'timestamp without time zone', 'timestamp with time zone')",
        fail="CAST({message} AS {type})",
        number=f"CASE WHEN {_POSTGRES_IS_REAL} THEN {_POSTGRES_REAL} "
        "ELSE CAST({x} AS DOUBLE PRECISION) END",
        date=f"CASE WHEN {_POSTGRES_ISO} ~ ':.*[-+Z]' "
        "THEN CAST({x} AS TIMESTAMPTZ) AT TIME ZONE 'UTC' ELSE CAST({x} AS TIMESTAMP) END",
        # A database's default collation always tells different texts apart.
        text=f"(CASE WHEN {_POSTGRES_IS_REAL} THEN CAST({_POSTGRES_REAL} AS TEXT) "
        f"WHEN {_POSTGRES_TYPE} = ANY(CAST('{{{{date, timestamp, timestamptz}}}}' AS REGTYPE[])) "
        f"THEN REPLACE({_POSTGRES_ISO}, 'T', ' ') "
        'ELSE CAST({x} AS TEXT) END COLLATE "default")',
        iso_text=_POSTGRES_ISO,
        distinct_words="(SELECT COUNT(DISTINCT _fw_word) "
        "FROM UNNEST(STRING_TO_ARRAY({x}, ' ')) AS _fw_word)",
        composed="NORMALIZE({x}, NFC)",
        not_number="CAST({x} AS TEXT) !~* "
        "'^[[:space:]]*[-+]?(([0-9]+[.]?[0-9]*|[.][0-9]+)(e[-+]?[0-9]+)?|nan|inf|infinity) *$'",
        byte_order='{x} COLLATE "C"',
        item="(CAST(ARRAY[{values}] AS DOUBLE PRECISION[]))[{x}]",
        place="(ARRAY_POSITION(ARRAY[{levels}], {x}) - 1)",
        hashed_place="CAST(CAST({places} AS JSONB) ->> {x} AS INTEGER)",
        number_place="(SELECT WIDTH_BUCKET({x}, _fw_levels) - 1 "
        "FROM (SELECT CAST(ARRAY[{levels}] AS DOUBLE PRECISION[]) AS _fw_levels) AS _fw_list "
        "WHERE _fw_levels[WIDTH_BUCKET({x}, _fw_levels)] = {x})",
        compiles=True,
        total_weight="(SELECT COALESCE(SUM(_fw_weight), 0) "
        "FROM UNNEST(ARRAY[{terms}], CAST(ARRAY[{weights}] AS DOUBLE PRECISION[])) "
        "AS _fw_terms(_fw_term, _fw_weight) WHERE STRPOS({x}, _fw_term) > 0)",
        functions={
            "DAYOFYEAR(x)": "EXTRACT(DOY FROM {x})",
            "ISODOW(x)": "EXTRACT(ISODOW FROM {x})",
            "HOUR(x)": "EXTRACT(HOUR FROM {x})",
            "MINUTE(x)": "EXTRACT(MINUTE FROM {x})",
            "MAKE_TIMESTAMP(x)": "TIMESTAMP 'epoch' + {x} * INTERVAL '1 microsecond'",
        },
        underestimates=True,
        same_row="HASH_RECORD(ROW({x})) = HASH_RECORD(ROW({y})) "
        "AND ROW({x}) IS NOT DISTINCT FROM ROW({y})",
        has_lateral=True,
        fence=" OFFSET 0",
    ),
    Dialect(
        "spark",
        is_text="TYPEOF({x}) LIKE 'string%'",
        fail="RAISE_ERROR({message})",
        number="CAST({x} AS DOUBLE)",
        not_number="TRY_CAST({x} AS DOUBLE) IS NULL AND {x} IS NOT NULL",
        date=f"CASE {_SPARK_ZONE_CHECK} WHEN CAST({{x}} AS STRING) RLIKE ':.*[-+Z]' "
        f"THEN {_SPARK_EPOCH} + UNIX_MICROS(CAST({{x}} AS TIMESTAMP)) * {_SPARK_MICROSECOND} "
        "ELSE CAST({x} AS TIMESTAMP_NTZ) END",
        # By way of text, since even a branch never taken may not cast a date to a number.
        # Bytes have no collation.
        text=f"CASE {_SPARK_ZONE_CHECK} WHEN TYPEOF({{x}}) IN ('double', 'float') AND "
        "TRY_CAST(CAST({x} AS STRING) AS DOUBLE) % 1 = 0 "
        "THEN CAST(TRY_CAST(TRY_CAST(CAST({x} AS STRING) AS DOUBLE) AS BIGINT) AS STRING) "
        "ELSE CAST(CAST(CAST({x} AS STRING) AS BINARY) AS STRING) END",
        distinct_words="SIZE(ARRAY_DISTINCT(SPLIT({x}, ' ')))",
        has_marks=f"{{x}} RLIKE '{_MARKS}'",
        item="ELEMENT_AT(ARRAY({values}), CAST({x} AS INT))",
        place="(NULLIF(ARRAY_POSITION(ARRAY({levels}), {x}), 0) - 1)",
        compiles=True,
        total_weight="AGGREGATE(ZIP_WITH(ARRAY({terms}), ARRAY({weights}), (_fw_term, _fw_weight) "
        "-> IF(CONTAINS({x}, _fw_term), _fw_weight, 0e0)), 0e0, (_fw_a, _fw_b) -> _fw_a + _fw_b)",
        timestamp="TIMESTAMP_NTZ",
        functions={
            "ISODOW(x)": "WEEKDAY({x}) + 1",
            "EPOCH(x)": f"CAST(CAST(CAST({{x}} AS TIMESTAMP_NTZ) - {_SPARK_EPOCH} "
            "AS DECIMAL(20, 6)) AS DOUBLE)",
            "DATE_TRUNC('DAY', x)": "CAST(CAST({x} AS DATE) AS TIMESTAMP_NTZ)",
            "MAKE_TIMESTAMP(x)": f"{_SPARK_EPOCH} + {{x}} * {_SPARK_MICROSECOND}",
            "FLOOR(x)": "IF(ABS({x}) < 1e18, FLOOR({x}), {x})",  # its own stops at 64 bits
        },
        repeats_stages=True,
        expands_settings=True,
        opaque="{x} + 0 * RAND()",
        own_columns="_fw_row.*",
        row="STRUCT(t.*) AS _fw_row",
    ),
    Dialect(
        "bigquery",
        is_text="TYPEOF({x}) = 'STRING'",
        fail="ERROR({message})",
        number="CAST({x} AS FLOAT64)",
        date="CAST({x} AS TIMESTAMP)",
        text="COLLATE(CAST({x} AS STRING), '')",
        distinct_words="(SELECT COUNT(DISTINCT _fw_word) FROM UNNEST(SPLIT({x}, ' ')) AS _fw_word)",
        composed="NORMALIZE({x}, NFC)",
        not_number="SAFE_CAST({x} AS FLOAT64) IS NULL AND {x} IS NOT NULL",
        partition="CAST({x} AS STRING)",  # it cannot partition by a float
        numbers="SELECT {name} FROM UNNEST([{values}]) AS {name}",
        repeats_stages=True,
        escapes_names=True,
        too_long="BigQuery refuses one of more than 1,024K",
        functions={f"{part}(x)": f"EXTRACT({part} FROM {{x}})" for part in _DATE_PARTS}
        | {
            "ISODOW(x)": "MOD(EXTRACT(DAYOFWEEK FROM {x}) + 5, 7) + 1",
            "EPOCH(x)": "UNIX_MICROS({x}) / 1e6",
            "PI()": "ACOS(-1)",
            "RADIANS(x)": "({x}) * ACOS(-1) / 180",
            "DEGREES(x)": "({x}) * 180 / ACOS(-1)",
        },
        extremes=("LEAST", "GREATEST"),
        own_columns="* EXCEPT ({steps})",
    ),
    Dialect(
        "snowflake",
        is_text="STARTSWITH(SYSTEM$TYPEOF({x}), 'VARCHAR')",
        fail="CAST({message} AS {type})",
        number="CAST({x} AS DOUBLE)",
        not_number="TRY_TO_DOUBLE(CAST({x} AS VARCHAR)) IS NULL AND {x} IS NOT NULL",
        # A time with no zone would take the session's on its way to TIMESTAMP_TZ.
        date="CASE WHEN REGEXP_LIKE(SYSTEM$TYPEOF({x}), 'TIMESTAMP_L?TZ.*') OR "
        "STARTSWITH(SYSTEM$TYPEOF({x}), 'VARCHAR') AND "
        "REGEXP_LIKE(CAST({x} AS VARCHAR), '.*:.*[-+Z].*') "
        "THEN CAST(CONVERT_TIMEZONE('UTC', CAST({x} AS TIMESTAMP_TZ)) AS TIMESTAMP_NTZ) "
        "ELSE CAST({x} AS TIMESTAMP_NTZ) END",
        text="COLLATE(CAST({x} AS VARCHAR), '')",
        distinct_words="ARRAY_SIZE(ARRAY_DISTINCT(SPLIT({x}, ' ')))",
        has_marks=f"REGEXP_INSTR({{x}}, '{_MARKS}') > 0",
        timestamp="TIMESTAMP_NTZ",
        capitalises=True,
        has_exact_literals=True,
        too_long="Snowflake advises 1 MB at most, and cannot retry a longer one",
        functions={
            "EPOCH(x)": "CAST(DATE_PART(EPOCH_MICROSECOND, {x}) AS DOUBLE) / 1e6",
            "MAKE_TIMESTAMP(x)": "TO_TIMESTAMP_NTZ({x}, 6)",
        },
        extremes=("LEAST", "GREATEST"),
        own_columns="* EXCLUDE ({steps})",
    ),
)
DIALECTS: Mapping[str, Dialect] = {dialect.name: dialect for dialect in _ALL}


def find_dialect(name: str) -> Dialect:
    for dialect in DIALECTS.values():
        if str(name).lower() in (dialect.name, *dialect.aliases):
            return dialect
    raise InputError(
        f"There is no SQL dialect {name!r}.{did_you_mean(str(name), DIALECTS)} "
        f"The dialects are: {', '.join(DIALECTS)}."
    )
