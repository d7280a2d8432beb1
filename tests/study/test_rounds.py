import csv
import random
import re
import tracemalloc
from contextlib import nullcontext
from decimal import Decimal
from pathlib import Path

import openpyxl
import pytest
from study.commandline import allelo, status, study, table

from allelo.study import tables
from allelo.study.cells import Column
from allelo.study.text import decoded

LAB = """direction = "maximize"
[variables]
flag = ["-O2", "=1+1", "", "µ é"]
hot = [true, false]
dose = [0.5, 1, 2.25]
"""


def save(rows, path="sheet.csv", separator=",", encoding="utf-8", title=""):
    with open(path, "w", encoding=encoding, newline="") as file:
        file.write(title)
        csv.writer(file, delimiter=separator).writerows([list(rows[0]), *(row.values() for row in rows)])


def german(cell):
    return {"true": "WAHR", "false": "FALSE", "1": "1,0"}.get(cell, cell.replace(".", ",").lstrip("'"))


@pytest.mark.parametrize("form", ["clean", "german", "utf-16", "xlsx"])
def test_sheets_as_spreadsheets_save_them(form):
    study(LAB)
    rows = table("ask", "--count", "24")
    assert {row["flag"] for row in rows} == {"'-O2", "'=1+1", "", "µ é"}
    rows = [row | {"value": str(int(row["trial"]) / 8)} for row in rows]
    if form == "xlsx":
        allelo("ask", "--pending", "--out", "sheet.xlsx")
        book = openpyxl.load_workbook("sheet.xlsx")
        for row in book.active.iter_rows(min_row=2):
            assert row[1].data_type != "f"
            row[-1].value = row[0].value / 8
        book.save("sheet.xlsx")
    elif form == "german":
        changed = [
            {k.upper(): v if k == "trial" else german(v) for k, v in reversed(row.items())} for row in rows[::-1]
        ]
        save(changed, separator=";", encoding="cp1252", title="Platte 1;;\r\n\r\n")
    else:
        save(rows, **({"separator": "\t", "encoding": "utf-16"} if form == "utf-16" else {}))
    allelo("tell", "study.toml", "sheet.xlsx" if form == "xlsx" else "sheet.csv")
    assert [{key: row[key] for key in rows[0]} for row in table("export")] == rows


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["ΔT", "é", "Lösung", "±5 °C"])
def test_text_is_read_as_it_was_saved(word, encoding):
    text = f"{word},ü\n" * 24 if encoding == "cp1252" else f'k = ["{word}", "b"]'
    data = text.encode(encoding, "ignore")
    assert decoded(data, Path()) == data.decode(encoding)


def test_cells_are_matched_as_strictly_as_spreadsheets_allow():
    metal, ones = Column("metal", ["Co", "CO"]), Column("k", [1, 1.0])
    assert (metal.matches("CO"), metal.matches("co"), ones.matches("1")) == ({1}, {0, 1}, {0, 1})
    doses = [random.Random(seed).random() for seed in range(200)]
    assert [Column("dose", doses).code(f"{dose:.15g}") for dose in doses] == list(range(200))


def test_control_characters_do_not_stop_an_export():
    tables.write([["\x1b(Berror"]], Path("out.xlsx"))
    assert openpyxl.load_workbook("out.xlsx").active["A1"].value == "(Berror"


def test_rounds_with_gaps_failures_own_rows_and_corrections():
    study(LAB + "[[forbid]]\ndose = 2.25")
    rows = table("ask", "--count", "4")
    rows[0]["value"], rows[1]["value"] = "70", "Failed"
    rows.append({"trial": "", "flag": "-O2", "hot": "TRUE", "dose": "2.25", "value": "99"})
    save(rows)
    assert "2 new, 1 of your own (forbidden)" in allelo("tell", "study.toml", "sheet.csv")
    assert "3 told before" in allelo("tell", "study.toml", "sheet.csv")
    assert table("ask", "--pending") == rows[2:4]
    rows[0]["value"] = "7"
    save(rows)
    with pytest.raises(ValueError, match="--correct"):
        allelo("tell", "study.toml", "sheet.csv")
    allelo("tell", "study.toml", "sheet.csv", "--correct")
    assert [status()[key] for key in ("fun", "nfev", "failed", "pending")] == [7, 3, 1, 2]
    later = table("ask", "--count", "99", "--replicates", "2")
    assert len({(row["flag"], row["hot"], row["dose"]) for row in rows[:4] + later}) == 16 == 4 + len(later) / 2


@pytest.mark.parametrize(
    ("lines", "best"),
    [
        ("dose;value\n0.5;2.118\n1.5;1.050", 2.118),
        ("dose;value\n0,5;2,118\n1,5;1,050", 2.118),
        ("dose;value\n0.5;2,118\n1.5;0,412", 2.118),
        ("dose;value\n0.5;2,118\n1.5;999.5", 2118),
        ('dose,value,note\n0.5,2.118,7\n1.5,1.050,"two\nlines"', 2.118),
        ("dose;value\n0.5;2,118\n1.5;1,050", "could be"),
        ("dose;value\n0,5;2.118\n1,5;1.050", "could be"),
        ('dose,value\n0.5,"2,118"\n1.5,"1,050"', "could be"),
        ("dose,value\n0.5,2,118", "decimal comma"),
        ("dose,value,note\n0.5,2,118,cloudy", "decimal comma"),
        ('dose,value,note\n0.5,1,"cloudy\n1.5,2,clear\n', "row 2: a quotation mark"),
        ([2.118, "0,5"], 2.118),
        ([2.5, "1,234"], "could be"),
    ],
)
def test_a_value_is_read_rightly_or_refused(lines, best):
    study('direction = "maximize"\nvariables = { dose = [0.5, 1.5] }')
    if isinstance(lines, list):
        tables.write([["dose", "value"], *zip([0.5, 1.5], lines, strict=True)], path := Path("sheet.xlsx"))
    else:
        (path := Path("sheet.csv")).write_text(lines)
    with pytest.raises(ValueError, match=best) if isinstance(best, str) else nullcontext():
        allelo("tell", "study.toml", path.name)
    assert status()["fun"] == (None if isinstance(best, str) else best)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"value": "n.d."}, "not a number"),
        ({"value": "1,234"}, "could be"),
        ({"again": "b"}, "has again"),
        ({"trial": "1"}, "twice"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_stored(change, words):
    study("variables = { dose = [1, 2], again = ['a'] }")
    first = table("ask", "--replicates", "2")
    save([first[0] | {"value": "5"}, first[1] | {"value": "6"} | change], separator=";")
    with pytest.raises(ValueError, match=f"row 3: .*{words}"):
        allelo("tell", "study.toml", "sheet.csv")
    assert status()["nfev"] == 0


def tell(text, *options):
    Path("sheet.csv").write_text(text)
    return allelo("tell", "study.toml", "sheet.csv", *options)


def workbook(values, formats=()):
    book = openpyxl.Workbook()
    for row in [["dose", "value"], *enumerate(values, start=1)]:
        book.active.append(row)
    for address in formats:
        book.active[address].number_format = "0%"
    book.save("sheet.xlsx")


def test_percentages_are_never_mixed_with_plain_numbers():
    study('direction = "maximize"\nvariables = { dose = [1, 2, 3, 4] }')
    workbook([40, 55, 0.92], ["B4"])
    with pytest.raises(ValueError, match="mixes 92% in cell B4 with 40 in cell B2"):
        allelo("tell", "study.toml", "sheet.xlsx")
    workbook([0.4, 0.55, 0.92], ["B2", "B3", "B4"])
    allelo("tell", "study.toml", "sheet.xlsx")
    assert status()["fun"] == 0.92
    with pytest.raises(ValueError, match="without %, and earlier results with"):
        tell("dose,value\n4,60")
    tell("dose,value\n4,93 %")
    assert status()["fun"] == 0.93


def test_a_sheet_joins_the_percentages_of_a_command_on_their_scale():
    study('direction = "maximize"\ncommand = ["echo", "9{dose}%"]\nvariables = { dose = [1, 2, 3, 4] }')
    allelo("run", "study.toml", "--budget", "2")
    with pytest.raises(ValueError, match="with %, and earlier results without"):
        tell("dose,value\n4,99%")
    tell("dose,value\n4,99")
    assert all(float(row["value"]) > 90 for row in table("export", "study.toml"))
    assert "99.0" in [row["value"] for row in table("export", "study.toml")]


def test_a_command_does_not_add_its_percentages_to_the_fractions_of_a_sheet():
    study('direction = "maximize"\ncommand = ["echo", "9{dose}%"]\nvariables = { dose = [1, 2, 3, 4] }')
    tell("dose,value\n4,94%")
    with pytest.raises(ValueError, match="the unit changed"):
        allelo("run", "study.toml", "--budget", "3")
    assert status()["fun"] == 0.94


def test_a_formatted_cell_far_away_makes_no_rows():
    workbook([1], ["Z200000"])
    tracemalloc.start()
    assert [each.rows for each in tables.read(Path("sheet.xlsx"))] == [{1: ["dose", "value"], 2: ["1", "1"]}]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e7


def test_an_off_grid_number_is_quoted_as_typed_with_the_nearest():
    study("variables = { heat = { from = 50, to = 120, step = 5 } }")
    tables.write([["heat", "value"], [108.4, 1], [53.3, 2]], Path("sheet.xlsx"))
    with pytest.raises(ValueError, match=r"(?s)'108\.4' .* nearest is 110.*'53\.3' .* nearest is 55.*real = "):
        allelo("tell", "study.toml", "sheet.xlsx")


def test_the_study_names_its_columns_and_its_words():
    study("""maximize = "yield"
        pending = ["to do"]
        failed = ["tar"]
        columns = { heat = "Temp (°C)" }
        variables = { heat = [1, 2, 3, 4] }""")
    assert "2 of your own" in tell("temp (°C),Yield\n1,70\n2,PENDING\n3,To do\n4,tar")
    assert [status()[key] for key in ("x", "fun", "failed")] == [{"heat": 1}, 70, 1]
    assert allelo("ask").splitlines()[0] == "trial,Temp (°C),yield"
    with pytest.raises(ValueError, match="the column yield; did you mean 'yeild'"):
        tell("temp (°C),yeild\n2,70")


WET = """maximize = ["yield", "purity"]
seed = 0
[variables]
ligand = { described = { XPhos = [0.3, 210], SPhos = [0.4, 195], PPh3 = [0.9, 145] } }
heat = { real = [40, 120] }
dose = { real = [0.001, 1], log = true }
"""


def test_sheets_show_few_digits_and_take_back_what_was_measured():
    study(WET)
    rows = table("ask", "--count", "6")
    assert all(re.fullmatch(r"\d+\.\d", row["heat"]) and len(row["dose"].strip("0.")) <= 3 for row in rows)
    rows = [row | {"yield": row["trial"], "purity": "9", "note": "clear"} for row in rows]
    rows[5]["heat"] = "53.3"
    rows.append(rows[0] | {"trial": "", "heat": "61.27"})
    save(rows)
    assert "5 new, 1 new (not as asked), 1 of your own. Still pending: 0" in allelo("tell", "study.toml", "sheet.csv")
    assert "7 told before" in allelo("tell", "study.toml", "sheet.csv")
    assert [(row["heat"], row["dose"], row["note"]) for row in table("export")] == [
        (row["heat"], row["dose"], "clear") for row in rows
    ]
    assert (status()["x"]["heat"], status()["fun"]) == (53.3, [6, 9])
    for change, words in [({"heat": "54"}, "other settings; --correct"), ({"heat": "130"}, "widen its bounds")]:
        save([rows[5] | change])
        with pytest.raises(ValueError, match=words):
            allelo("tell", "study.toml", "sheet.csv")


def test_a_row_that_lost_its_trial_number_still_finds_its_trial():
    study(WET)
    save([row | {"trial": "", "yield": "1", "purity": "2"} for row in table("ask", "--count", "3")])
    assert "3 new. Still pending: 0" in allelo("tell", "study.toml", "sheet.csv")


def test_another_choice_than_was_asked_for_needs_to_be_confirmed():
    study("start = { a = 1, b = 1 }\nvariables = { a = { integer = [1, 9] }, b = { from = 1, to = 9 } }")
    table("ask")
    with pytest.raises(ValueError, match="trial 1 has b = '1', not '3'"):
        tell("trial,a,b,value\n1,2,3,5")
    tell("trial,a,b,value\n1,2,3,5", "--correct")
    assert (status()["x"], status()["pending"]) == ({"a": 2, "b": 3}, 0)


def test_rounded_shares_still_add_up():
    study("""sum = { weights = { a = 1, b = 1, c = 1 }, at_least = 100, at_most = 100 }
        variables = { a = { real = [0, 100] }, b = { real = [0, 100] }, c = { real = [0, 60] } }""")
    for row in table("ask", "--count", "30"):
        assert sum(Decimal(row[name]) for name in "abc") == 100
        assert all(re.fullmatch(r"\d+\.\d", row[name]) for name in "abc")


def test_a_row_waits_for_its_second_outcome_and_keeps_its_first():
    study(WET)
    (row,) = table("ask")
    save([row | {"heat": "53.3", "yield": "70"}])
    assert "waiting for purity. Still pending: 1" in allelo("tell", "study.toml", "sheet.csv")
    (waiting,) = table("ask", "--pending")
    assert (waiting["heat"], waiting["yield"]) == ("53.3", "70.0")
    save([waiting | {"yield": "", "purity": "9"}])
    allelo("tell", "study.toml", "sheet.csv")
    assert (status()["fun"], status()["pending"]) == ([70, 9], 0)


def test_a_study_changes_its_outcomes_and_variables_and_keeps_its_results():
    study('maximize = "yield"\nvariables = { k = [1, 2, 3] }')
    tell("k,yield,cost\n1,70,9\n2,60,2\n3,50,5")
    study("""maximize = "yield"
        minimize = "cost"
        previously = { base = "KOAc" }
        variables = { k = [1, 2, 3], base = ["CsF", "KOAc"] }""")
    assert [each["x"] for each in status()["front"]] == [{"k": 2, "base": "KOAc"}, {"k": 1, "base": "KOAc"}]
    assert "3 told before" in allelo("tell", "study.toml", "sheet.csv")
    assert [row["base"] for row in table("ask", "--count", "9")] == ["CsF"] * 3


def test_replicates_are_ranked_by_their_mean():
    study('direction = "maximize"\nvariables = { k = [1, 2] }')
    tell("k,value\n1,10\n1,99\n1,11\n2,60\n2,61\n2,62")
    assert [status()[key] for key in ("x", "fun", "noisy", "repeats", "spread")] == [{"k": 2}, 61, True, 3, 1]
    assert "61 ± 1 (mean and standard deviation of 3 calls)" in allelo("status")


MIXTURE = """direction = "maximize"
sum = [{ weights = { water = 1, ethanol = 1 }, at_least = 100, at_most = 100 }]
[variables]
water = { real = [0, 100] }
ethanol = { real = [0, 100] }
"""


def test_tell_names_each_row_that_will_not_count_as_its_author_expects():
    study(MIXTURE)
    Path("old.csv").write_text("water,ethanol,value\n50,50,10\n33.3,66.6,95\n20,80,\nchecked on Monday,,\n")
    lines = allelo("tell", "study.toml", "old.csv").splitlines()
    assert len(lines) == 3
    assert "row 3: the sum over water, ethanol is 99.9, and must be at least 100" in lines[1]
    assert "row 4: it has no trial and no result" in lines[2]
    assert [row["error"] for row in table("export")] == ["", "not used: it breaks a constraint"]

    Path("again.csv").write_text("water,ethanol,value\n50,50,12\n")
    assert "row 2: it has the settings of trial 1" in allelo("tell", "study.toml", "again.csv")


def test_results_outside_narrowed_bounds_are_counted_and_marked():
    study('direction = "maximize"\nvariables = { heat = { real = [20, 130] } }')
    Path("old.csv").write_text("heat,value\n25,95\n80,10\n")
    allelo("tell", "study.toml", "old.csv")
    study('direction = "maximize"\nvariables = { heat = { real = [60, 120] } }')
    assert status()["fun"] == 10
    assert "no longer has their values: 1." in status()["message"]
    assert [bool(row["error"]) for row in table("export")] == [True, False]
