import gzip
import io
import warnings
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from featwright.data import Schema, read_table
from featwright.data.files import ReadOptions
from featwright.data.files import table_file as source
from featwright.data.provenance import notes_of
from featwright.data.read import read_file
from featwright.errors import FeatwrightWarning, InputError

pytestmark = pytest.mark.filterwarnings("error")

CLEAN = """\
name,city,joined,amount,count,active
Ann Müller,Zürich,2024-01-15,1250.5,12,true
"Chen, Li",Paris,2024-02-03,980.25,1300,false
Dora,São Paulo,2023-12-01,-42.1,,false
Eve,Zürich,2024-05-06,0.1,25000,true
"""
EUROPEAN = """\
name;city;joined;amount;count;active;;
Ann Müller;Zürich;15.01.2024;1.250,50 €;12;TRUE;;
Chen, Li;Paris;03.02.2024;980,25 €;1.300;FALSE;;
Dora;São Paulo;01.12.2023;-42,10 €;?;FALSE;;
Eve;Zürich;06.05.2024;0,10 €;25.000;TRUE;;
;;;;;;;
"""
EXPECTED = pd.DataFrame(
    {
        "name": ["Ann Müller", "Chen, Li", "Dora", "Eve"],
        "city": ["Zürich", "Paris", "São Paulo", "Zürich"],
        "joined": np.array(["2024-01-15", "2024-02-03", "2023-12-01", "2024-05-06"], "M8[us]"),
        "amount": [1250.5, 980.25, -42.1, 0.1],
        "count": [12, 1300, np.nan, 25000],
        "active": [True, False, False, True],
    }
)


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def workbook(*sheets, **options):
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer, engine="openpyxl") as book:
        for name, frame in sheets:
            frame.to_excel(book, sheet_name=name, index=False, **options)
    return buffer.getvalue()


def like(table):
    return SimpleNamespace(schema=Schema.infer(table), inputs=(), dropped=())


FORMS = {
    "clean": CLEAN,
    "european": EUROPEAN.encode("cp1252"),
    "utf-16 with tabs": EXPECTED.to_csv(sep="\t", index=False).encode("utf-16"),
    "byte-order mark and crlf": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "cr": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode()),
    "pipes": EXPECTED.to_csv(sep="|", index=False, na_rep="NULL", date_format="%b %d, %Y"),
    "all quoted": EXPECTED.to_csv(index=False, quoting=1),
    "padded": CLEAN.replace(",", " , ").replace("Chen , ", "Chen,").replace('n,Li" ', 'n, Li"'),
    "title": "Members, by city\n\nExported:,2024-06-01\n" + CLEAN.replace("Dora", "\n  \nDora"),
    "sep line": "sep=;\n" + EUROPEAN,
    "group row": "Who,,,How much,,\n" + CLEAN,
    "numbered row": "X1,X2,X3,X4,X5,Y\n" + CLEAN,
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
    "json lines": EXPECTED.to_json(orient="records", lines=True, date_format="iso"),
    "json list": EXPECTED.to_json(orient="records", date_format="iso"),
    "json list over lines": EXPECTED.to_json(orient="records", date_format="iso", indent=1),
    "parquet": EXPECTED.set_axis([9, 7, 5, 4]).to_parquet(),
    "xlsx": workbook(("Data", EXPECTED), startrow=2, startcol=1),
    "xls": Path(__file__).with_name("members.xls").read_bytes(),
    "xlsx with a cover": workbook(("About", pd.DataFrame({"Read me": ["hi"]})), ("D", EXPECTED)),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.filterwarnings("ignore:.*under the header")
def test_every_form_gives_the_same_table(form, save):
    assert_frame_equal(read_table(save(FORMS[form], "a [1]*.dat")), EXPECTED, check_exact=True)


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(FORMS["gzip"])))
    assert_frame_equal(read_table("-"), EXPECTED)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("header", ["code", "#", "°C", '"é"'])
def test_text_that_looks_garbled_is_decoded_by_what_fits(header, encoding, save):
    table = read_table(save(f"{header},n\nÂÃ©,1\n±µ°,2\n".encode(encoding)))
    assert table.to_dict("list") == {header.strip('"'): ["ÂÃ©", "±µ°"], "n": [1, 2]}


def test_floats_keep_every_digit(save):
    numbers = np.random.default_rng(0).normal(size=500).tolist()
    assert read_table(save("\n".join(["x", *map(repr, numbers)])))["x"].tolist() == numbers


@pytest.mark.parametrize("for_a_plan", [False, True])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "Total,,,2188.75,26312,\n", "'Total' below the table is left out"),
        (CLEAN + "Totaal (4),,,2188.75,26312,\n", "below the table is left out"),
        (CLEAN + "\nSource: the club\n", "'Source: the club' below the table is left out"),
        (
            CLEAN.replace("active\n", "active\n,,,$,-,\n"),
            "under the header, in row 2, are left out",
        ),
    ],
)
def test_rows_that_are_no_data_are_left_out_with_a_warning(text, message, for_a_plan, save):
    with pytest.warns(FeatwrightWarning, match=message):
        table = read_table(save(text), like=like(EXPECTED) if for_a_plan else None)
    assert_frame_equal(table, EXPECTED)


@pytest.mark.parametrize("for_a_plan", [False, True])
@pytest.mark.parametrize(
    ("above", "below"),
    [
        ("", ",28,280\n"),
        ("", "All shops,28,280\n"),
        (",kg,\n", ",,\n"),
        (",-,-\n", ""),
        ("Where was it?,How old are you?,Would you come back?\n{id: a1},{id: q1},{id: q2}\n", ""),
    ],
)
def test_sums_units_and_the_labels_of_a_survey_are_no_data(above, below, for_a_plan, save):
    clean = pd.DataFrame({"shop": list("abababa"), "a": range(1, 8), "b": range(10, 80, 10)})
    path = save(f"shop,a,b\n{above}{clean.to_csv(index=False, header=False)}{below}")
    with pytest.warns(FeatwrightWarning, match="left out"):
        assert_frame_equal(read_table(path, like=like(clean) if for_a_plan else None), clean)


def test_a_json_list_may_be_longer_than_any_line(save):
    table = pd.DataFrame({"a": ["x" * 1000, "y" * 1000] * 2100})
    assert_frame_equal(read_table(save(table.to_json(orient="records"))), table)


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%m/%d/%Y", "%m.%d.%Y"])
@pytest.mark.parametrize(("step", "count"), [("MS", 36), ("QS", 9)])
def test_dates_that_fit_both_orders_are_read_as_a_regular_series(spelling, step, count, save):
    days = pd.date_range("2021-01-01", periods=count, freq=step)
    path = save("month,n\n" + "".join(f"{day:{spelling}},1\n" for day in days))
    assert read_table(path)["month"].tolist() == days.tolist()


def test_categories_that_are_the_same_number_stay_apart(save):
    path = save("a,b\n1.10,2.0\n1.1,3.0\n")
    table = read_file(str(path), ReadOptions(categories=["A", "b"]))
    assert table.to_dict("list") == {"a": ["1.10", "1.1"], "b": [2, 3]}


def test_a_plans_column_that_mostly_cannot_be_read_is_refused_unless_it_is_unused(save):
    plan, path = like(pd.DataFrame({"a": [1.5, 2], "b": [3, 4]})), save("a,b\n" + "high,1\n" * 9)
    with pytest.raises(InputError, match="9 of its 9 cells, such as 'high'"):
        read_table(path, like=plan)
    plan.dropped = ["a"]
    with pytest.warns(FeatwrightWarning, match="count as blank"):
        assert read_table(path, like=plan)["b"].sum() == 9


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,a, b \n1,2,3\n", {"a": [1], "a.1": [2], "b": [3]}),
        (",a\n0,5\n1,7\n", {"Unnamed: 0": [0, 1], "a": [5, 7]}),
        ("0,1\n2.5,7\n3.5,9\n", {"0": [2.5, 3.5], "1": [7, 9]}),
        ("land,2019,2020\nA,5,7\nB,6,9\n", {"land": ["A", "B"], "2019": [5, 6], "2020": [7, 9]}),
        ("shop,city\na,b\nc,d\n", {"shop": ["a", "c"], "city": ["b", "d"]}),
        ("city\nNew York\nLos Angeles\n", {"city": ["New York", "Los Angeles"]}),
        ("a  b\n 1   2.5\n30   4\n", {"a": [1, 30], "b": [2.5, 4]}),
        ("zip,n\n01234,1\n98765,2\n", {"zip": ["01234", "98765"], "n": [1, 2]}),
        ("k,n\n12345678901234567,1\n5,2\n", {"k": ["12345678901234567", "5"], "n": [1, 2]}),
        ("zone,n\nEU,1\nNA,2\n", {"zone": ["EU", "NA"], "n": [1, 2]}),
        ("wall,n\nStone,1\nNone,2\n", {"wall": ["Stone", "None"], "n": [1, 2]}),
        ('a,n\n"x\ny ""z""",1\nw,2\n', {"a": ['x\ny "z"', "w"], "n": [1, 2]}),
        ("a,n\n'80s,1\nrock 'n',2\n", {"a": ["'80s", "rock 'n'"], "n": [1, 2]}),
        ("a,n\n'Round,1\nb,2\nIn',3\n", {"a": ["'Round", "b", "In'"], "n": [1, 2, 3]}),
        ("'a','n'\n'x, y',1\n'z',2\n", {"a": ["x, y", "z"], "n": [1, 2]}),
        ('a\tn\n5" pipe, long\t1\nb, c\t2\n', {"a": ['5" pipe, long', "b, c"], "n": [1, 2]}),
        ("price\n1,5\n2\n", {"price": [1.5, 2]}),
        ("a,b\n12%,$1\n0.5%,€2\n", {"a": [12, 0.5], "b": ["$1", "€2"]}),
        ("# by me, today\n# in m, s\na,b\n1,2\n3,4\n", {"a": [1, 3], "b": [2, 4]}),
        ("# by me, today\n# more\na,b\n1,2\n3,4\n", {"a": [1, 3], "b": [2, 4]}),
        ("Report, 2024\na,b\n1,2\n3,4\n", {"a": [1, 3], "b": [2, 4]}),
        ("# of rooms,b\n1,2\n3,4\n", {"# of rooms": [1, 3], "b": [2, 4]}),
        ("phone,n\n+4915112345678,1\n", {"phone": ["+4915112345678"], "n": [1]}),
        ("a;b\n1,5;2,5\n3,5;4,5\n", {"a": [1.5, 3.5], "b": [2.5, 4.5]}),
        ('a,b\n"10,000+",$4.99\n"1,000,000+",0\n', {"a": [10**4, 10**6], "b": [4.99, 0]}),
    ],
)
def test_small_files(text, expected, save):
    assert read_table(save(text)).to_dict("list") == expected


def test_a_first_row_of_words_or_blanks_is_still_a_row(save):
    for first in ("unknown,unknown", "NA,NA"):
        with warnings.catch_warnings(action="ignore", category=FeatwrightWarning):
            table = read_table(save(f"age,size\n{first}\n" + "3,4\n5,6\n" * 3))
        assert (list(table), len(table)) == (["age", "size"], 7)


def test_no_header(save):
    path = save("3,?,gas,88.6\n1,164,gas,94.5\n2,158,oil,99.8\n")
    with pytest.warns(FeatwrightWarning, match="use --header 1"):
        assert list(read_table(path)) == ["x0", "x1", "x2", "x3"]
    assert read_table(path, header=None).shape == (3, 4)
    assert list(read_table(path, header=1)) == ["3", "?", "gas", "88.6"]


def test_the_row_labels_that_r_writes(save):
    with pytest.warns(FeatwrightWarning, match="one cell short"):
        table = read_table(save('"mpg" "cyl"\n"Mazda" 21 6\n"Fiat" 32.4 4\n"Volvo" 21.4 4\n'))
    assert table.iloc[1].to_dict() == {"Unnamed: 0": "Fiat", "mpg": 32.4, "cyl": 4}


def test_parquet_names_may_differ_only_in_case(save):
    table = pd.DataFrame({"t": [1], "T": [2], "x_1": [3]})
    assert_frame_equal(read_table(save(table.to_parquet())), table)


def test_sheets(save):
    path = save(workbook(("2023", EXPECTED[:2]), ("Later", EXPECTED)))
    assert "--sheet" in notes_of(read_table(path))[0]
    assert [len(read_table(path, sheet=sheet)) for sheet in ("later", 2, "2023")] == [4, 4, 2]
    with pytest.raises(InputError, match="Did you mean 'Later'"):
        read_table(path, sheet="Latter")


AMBIGUOUS = "day,n\n01/02/2024,1.250\n03/04/2024,2.500\n"


def test_an_ambiguous_file_says_which_reading_was_taken(save):
    with pytest.warns(FeatwrightWarning) as caught:
        table = read_table(save(AMBIGUOUS))
    dates, numbers = (str(warning.message) for warning in caught)
    assert "01/02/2024 is ambiguous and was read month first" in dates
    assert "--dayfirst" in dates
    assert "1.250 is ambiguous and was read as 1.25" in numbers
    assert "--decimal ','" in Schema.infer(table[["n"]])["n"].note
    told = read_table(save(AMBIGUOUS), dayfirst=True, decimal=",")
    assert told.iloc[0].tolist() == [pd.Timestamp("2024-02-01"), 1250]


def test_the_reading_from_fit_holds_unless_the_file_is_plainly_spelt_otherwise(save):
    plan = like(read_table(save("day;n\n13/02/2024;1.250,5\n03/04/2024;2,5\n")))
    as_at_fit, otherwise = [pd.Timestamp("2024-02-01"), 1250], [pd.Timestamp("2024-01-02"), 1.25]
    assert read_table(save(AMBIGUOUS.replace(",", ";")), like=plan).iloc[0].tolist() == as_at_fit
    for others, first in [(0, as_at_fit), (1, as_at_fit), (2, as_at_fit), (3, otherwise)]:
        path = save(AMBIGUOUS + "".join(f"12/2{n}/2024,{n}.5\n" for n in range(others)))
        with pytest.warns(FeatwrightWarning) as caught:
            assert read_table(path, like=plan).iloc[0].tolist() == first
        assert any("--decimal" in str(each.message) for each in caught) or first == otherwise
        assert any("first (in read_table" in str(each.message) for each in caught) == bool(others)
    with pytest.warns(FeatwrightWarning, match="count as blank"):
        held = read_table(path, like=plan, dayfirst=True, decimal=",")
    assert held.iloc[0].tolist() == as_at_fit
    told = read_table(save(AMBIGUOUS), like=plan, dayfirst=False, decimal=".")
    assert told.iloc[0].tolist() == otherwise


def test_a_file_read_without_the_plan_is_not_misread_by_it(save):
    schema = Schema.infer(read_table(save("day;n;w\n13/02/2024;1,5;1 kg\n03/04/2024;2,5;2 kg\n")))
    with warnings.catch_warnings(action="ignore"):
        later = read_table(save("day,n,w\n01/02/2024,1.250,3 lb\n"))
    assert schema.typed(later, ["day"])["day"][0] == pd.Timestamp("2024-02-01")
    with pytest.raises(InputError, match="like=plan"):
        schema.values(later, ["n"])
    assert schema.values(later, ["w"])["w"] == pytest.approx(3 * 0.45359237)


def test_some_rows_of_a_file_in_another_unit_are_refused_until_they_are_converted(save):
    schema = Schema.infer(pd.DataFrame({"w": ["1 kg", "2 kg"]}))
    later = read_table(save("w,n\n" + "".join(f"{n} lb,1\n" for n in range(1, 999))))[:500]
    with pytest.raises(InputError, match="is in 'lb', but at fit it was in 'kg'"):
        schema.values(later)
    assert schema.values(later.assign(w=later["w"] * 0.4536))["w"][0] == 0.4536


def test_the_plan_undoes_nothing_of_a_file_that_was_read_for_it(save):
    plan = like(read_table(save("day,n\n02/13/2024,1.5\n03/04/2024,2.5\n")))
    with pytest.warns(FeatwrightWarning, match="ambiguous"):
        later = read_table(save("day;n\n01/02/2024;1.250\n25/12/2024;2,5\n"), like=plan)
    assert plan.schema.typed(later).iloc[0].tolist() == [pd.Timestamp("2024-02-01"), 1250]


@pytest.mark.parametrize(
    ("fitted", "later", "message"),
    [
        (["EU", "NA"], "NA,1\n", "'NA', which was now read as blank"),
        (["None", "Some"], "None,1\n", "'None', which was now read as blank"),
        (["13/02/2024", "03/04/2024"], "03/04/2024,1\n04/13/2024,2\n", "other order at fit"),
    ],
)
def test_what_a_reading_without_the_plan_has_lost_is_refused(fitted, later, message, save):
    plan, path = like(pd.DataFrame({"a": fitted, "n": [3, 4]})), save(f"a,n\n{later}")
    with pytest.raises(InputError, match=f"{message}.*like=plan"):
        plan.schema.values(read_table(path))


def test_rows_between_two_stray_quotes_are_not_lost(save):
    path = save('n,size,a\n1,"big,x\n2,small,y\n3,5",z\n4,tiny,x\n')
    with pytest.raises(InputError, match="look like rows"):
        read_table(path)
    with pytest.warns(FeatwrightWarning, match="look like rows"):
        assert len(read_table(path, separator=",")) == 2
    assert len(read_table(save('n,note,a\n1,"Dear Al,\nthanks, and\nbye",z\n2,hi,x\n'))) == 2


def test_a_plans_only_column_is_not_split_at_its_spaces(save):
    table = pd.DataFrame({"home town": ["New York", "Los Angeles"]})
    assert_frame_equal(read_table(save(table.to_csv(index=False)), like=like(table)), table)


def test_a_date_that_was_corrected_after_reading_is_left_alone(save):
    schema = Schema.infer(pd.DataFrame({"day": ["13/02/2024", "03/04/2024"]}))
    with pytest.warns(FeatwrightWarning, match="ambiguous"):
        later = read_table(save("day,n\n03/04/2024,1\n"))
    later["day"] = pd.Timestamp("2024-04-03")
    assert schema.typed(later)["day"][0] == pd.Timestamp("2024-04-03")


def test_categories_that_were_read_as_numbers_without_the_plan_are_refused(save):
    schema = Schema.infer(pd.DataFrame({"term": ["36 months", "never"]}))
    with pytest.raises(InputError, match="like=plan"):
        schema.values(read_table(save("term,n\n36 months,1\n")))


def test_an_order_of_dates_that_the_fit_never_saw_is_not_guessed():
    schema = Schema.infer(EXPECTED[["joined"]])
    schema.values(pd.DataFrame({"joined": ["2024-03-04", "03/04/2024", "04/13/2024"]}))
    with pytest.raises(InputError, match="dayfirst=True"):
        schema.values(pd.DataFrame({"joined": ["2024-03-04", "03/04/2024"]}))
    with pytest.raises(InputError, match="dayfirst=True"):
        schema["joined"].cell_values("3/4/24")
    assert schema["joined"].cell_values("3.4.24") == pd.Timestamp("2024-04-03").timestamp()


def test_a_file_must_say_an_order_of_dates_that_the_fit_never_saw(save):
    plan, path = like(EXPECTED[["joined"]]), save("joined,n\n03/04/2024,1\n")
    with pytest.raises(InputError, match="--dayfirst or --monthfirst"):
        read_table(path, like=plan)
    assert read_table(path, like=plan, dayfirst=True)["joined"][0].month == 4


def test_categories_that_look_like_numbers_later_stay_as_they_were(save):
    plan = like(read_table(save("size,n\n1.10,1\nXL,2\n")))
    assert read_table(save("size,n\n1.10,1\n"), like=plan)["size"][0] == "1.10"


def test_missing_codes_are_replaced_only_when_asked_and_then_in_later_rows_too(save):
    path = save("a;b\n-200;-200\n-200,0;1\n2,5;3\n")
    assert read_table(path).notna().all(axis=None)
    assert read_table(path, missing={"B": -200}).isna().sum().tolist() == [0, 1]
    table = read_table(path, missing=[-200])
    assert table.isna().sum().tolist() == [2, 1]
    assert np.isnan(Schema.infer(table)["a"].cell_values(-200))


def test_the_evidence_may_come_in_the_last_block(save, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_CELLS", 1)
    rows = ["01/02/2024;1.250;5;"] * 301 + ["13/02/2024;0,5;x;late", "Total;9;;"]
    path = save("\n".join(["day;n;mixed;sparse", *rows]))
    with warnings.catch_warnings(action="ignore"):
        whole = read_table(path)
    assert len(whole) == 302
    assert whole.iloc[0, :3].tolist() == [pd.Timestamp("2024-02-01"), 1250, "5"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows of data"),
        ('a,b\n1,"x\n2,y\n', "never closes"),
        ("a,b\n" + "1,2\n" * 40_000 + "1,2,3\n", "row 40,001 of the data has more cells"),
        ("a,b\n" + "1,2\n" * 40_000 + "1,2,3,4\n", "line 40,002 has more cells"),
        ("a,b\n1,2\n1,2,3\n" + "1,2\n" * 20, "row 2 of the data has more cells"),
        ('{"a": 1}\n{"a": \n', "line 2 is not one whole JSON object"),
        ('[{"a": 1}, 2]', "item 2 is not one whole JSON object"),
        ('[{"a": 1}, {"a"', "damaged JSON list"),
        ("," * 20_001 + "a\n", "the limit is 20,000"),
        ("a" * 4_000_001, "longer than the limit"),
        (FORMS["gzip"][:-12], "damaged gzip"),
        (FORMS["parquet"][:-20], "damaged Parquet"),
        (FORMS["xlsx"][:-200], "no workbook that can be opened"),
        (bytes(range(256)) * 4, "is not text"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_gives_its_cause(content, message, save):
    with pytest.raises(InputError, match=message):
        read_table(save(content))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sheet": 1}, "no workbook"),
        ({"header": 0}, "counting from 1"),
        ({"header": 99}, "no row 99"),
        ({"decimal": ";"}, "decimal mark"),
        ({"separator": "::"}, "one character"),
        ({"encoding": "klingon"}, "no encoding"),
        ({"encoding": "ascii"}, "not ascii text"),
        ({"missing": {"amuont": [0]}}, "Did you mean 'amount'"),
    ],
)
def test_a_bad_option_gives_its_cause(options, message, save):
    with pytest.raises(InputError, match=message):
        read_table(save(CLEAN), **options)


def test_an_absent_file_or_a_folder(tmp_path):
    with pytest.raises(InputError, match="There is no file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="is a folder"):
        read_table(tmp_path)


@pytest.mark.parametrize(
    ("cells", "stray"),
    [
        (["13/02/2024", "02/14/2024", "01/02/2024"], "13/02/2024"),
        (["1,5", "2.5", "3,25"], "2.5"),
        (["1", "2", "3", "4", "5", "about 6"], "about 6"),
    ],
)
def test_numbers_or_dates_that_stay_text_are_warned_of_at_the_users_line(cells, stray, save):
    with pytest.warns(FeatwrightWarning, match=f"{stray!r} keep it as text") as caught:
        table = read_table(save("a;n\n" + "".join(f"{cell};1\n" for cell in cells)))
    assert table["a"].tolist() == cells
    assert caught[0].filename == __file__


def test_one_stray_word_does_not_cost_a_small_table_its_column(save):
    with pytest.warns(FeatwrightWarning, match="'about 6', hold no number"):
        table = read_table(save("a,n\n" + "".join(f"{n}.5,1\n" for n in range(25)) + "about 6,1"))
    assert table["a"].isna().tolist() == [False] * 25 + [True]


def test_what_is_no_path_or_no_plan_is_refused(save):
    with pytest.raises(InputError, match="path of a file"):
        read_table(io.StringIO(CLEAN))
    with pytest.raises(InputError, match=r"Plan\.load"):
        read_table(save(CLEAN), like="plan.json")
