import gzip
import json

import pytest

from nextword import NextwordError
from nextword.records.options import PairOptions
from nextword.records.pairs import Columns, read_pairs

PAIRS = [('He said "hi', "Er sagte, hallo"), ("1, 2; 3", "一、二、三"), ("Bye.", "Tschüs.")]
CSV = 'en,de\n"He said ""hi","Er sagte, hallo"\n"1, 2; 3",一、二、三\nBye.,Tschüs.\n'


def read(source, target=None, usual=None, **options):
    pairs = read_pairs(source, target, None, PairOptions(**options), usual)
    return list(zip(pairs.sources, pairs.targets, strict=True))


def rows(template):
    return "".join(template.format(*pair) + "\n" for pair in PAIRS)


def records(make):
    return "".join(json.dumps(make(*pair)) + "\n" for pair in PAIRS)


@pytest.mark.parametrize(
    ("name", "content", "columns"),
    [
        ("plain.tsv", rows("{}\t{}"), None),
        ("manythings.txt", rows("{}\t{}\tCC-BY 2.0 (France)"), None),
        ("tatoeba.tsv", "\ufeff" + rows("12\t{}\t345\t{}").replace("\n", "\r\n"), None),
        ("numbered.tsv", rows("7\t{1}\t{0}"), (3, 2)),
        ("named.tsv", "id\tDE\tEN\n" + rows("7\t{1}\t{0}"), ("en", "de")),
        ("headed.tsv", "Source\tTarget\n" + rows("{}\t{}"), None),
        ("titled.tsv", "My pairs\t\n\ntarget\tsource\n" + rows("{1}\t{0}"), None),
        ("chosen.tsv", "My pairs\nb\ta\n" + rows("{1}\t{0}"), ("a", "b")),
        ("chinese.tsv", "英文\t中文\n" + rows("{}\t{}"), None),
        ("spelled.tsv", "English sentence\tGerman sentence\n" + rows("{}\t{}"), None),
        ("sorted.jsonl", records(lambda a, b: {"answer": b, "question": a}), None),
        ("plain.csv", CSV, None),
        ("titled.csv", "My pairs,\n,\n" + CSV.replace("Bye", "\nBye"), ("EN", "DE")),
        (
            "excel.csv",
            'en;de;\n"He said ""hi";Er sagte, hallo;\n"1, 2; 3";一、二、三;\nBye.;Tschüs.;\n',
            None,
        ),
        ("bare.csv", CSV.partition("\n")[2], ("1", "2")),
        ("roles.jsonl", records(lambda a, b: {"id": 1, "target": b, "source": a}), None),
        ("plain.jsonl", records(lambda a, b: {"source": a, "target": b}), None),
        ("unnamed.txt", records(lambda a, b: {"id": 1, "b": b, "a": a}), ("a", "b")),
        ("nested.jsonl", records(lambda a, b: {"translation": {"en": a, "de": b}}), None),
        ("packed.csv.gz", gzip.compress(CSV.encode(), mtime=0), None),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 16 else "",
)
def test_every_layout_gives_the_same_pairs(write, name, content, columns):
    assert read(write(name, content), columns=columns) == PAIRS


def test_only_real_line_ends_end_a_line(write):
    source = write("a.txt", "one\ttwo\nthree\u2028four\x0cfive\x85\r\nsix")
    target = write("b.txt", "1\n2\n3\n\n\n")
    assert read(source, target) == [
        ("one\ttwo", "1"),
        ("three\u2028four\x0cfive\x85", "2"),
        ("six", "3"),
    ]


def test_line_breaks_inside_a_field_survive(write):
    code = "def f():\n\n    return 1"
    path = write("code.jsonl", json.dumps({"about": "One.", "code": code}))
    assert read(path) == [("One.", code)]
    assert read(path, path, field="code") == [(code, code)]
    assert read(write("code.csv", f'input,output\nOne.,"{code}"')) == [("One.", code)]


def test_long_cells_do_not_hide_the_delimiter(write):
    essay = "first; second\n" * 20_000
    assert read(write("a.csv", f'text,summary\n"{essay}",short\n')) == [(essay, "short")]


def test_a_later_file_is_read_by_the_same_names(write):
    path = write("other.jsonl", '{"de": "Ja", "en": "Yes"}\n')
    assert read(path, usual=Columns("en", "de", 3)) == [("Yes", "Ja")]
    assert read(path, usual=Columns("source", "target", 2)) == [("Ja", "Yes")]
    path = write("other.tsv", "Ja\tYes\n")
    assert read(path, usual=Columns("2", "1", 2)) == [("Yes", "Ja")]
    assert read(path, usual=Columns("2", "1", 5)) == [("Ja", "Yes")]


@pytest.mark.parametrize("suffix", ["tsv", "csv"])
def test_no_row_is_a_title_or_names_when_columns_are_numbered(write, suffix):
    pairs = [("alone", ""), ("hot", "cold"), ("answer", "question"), ("big", "small")]
    path = write(f"a.{suffix}", "".join(f"{a}\t{b}\n" for a, b in pairs))
    assert read(path, columns=("1", "2")) == pairs


def test_quotation_marks_beside_tabs_are_text_unless_every_cell_has_them(write):
    first = '"Hi."\t"Hallo."\n'
    assert read(write("a.tsv", first + "Bye\tCiao\n"))[0] == ('"Hi."', '"Hallo."')
    assert read(write("a.tsv", first + '"A ""B"""\t"C"\n')) == [("Hi.", "Hallo."), ('A "B"', "C")]


@pytest.mark.parametrize("pair", [("one\ntwo", "x"), ("x", "one\n\ntwo"), ("a\nb", "c\nd")])
def test_a_spreadsheets_cell_of_several_lines_is_not_cut_apart(write, pair):
    quoted = "\t".join(f'"{text}"' if "\n" in text else text for text in pair)
    content = f"source\ttarget\n{quoted}\n" + "Bye\tCiao\n" * 3
    with pytest.raises(NextwordError, match=r"line 2: a quoted cell.*--format csv"):
        read(write("a.tsv", content))
    assert read(write("a.csv", content))[0] == pair


def test_a_speech_may_run_over_several_pairs(write):
    pairs = [('"Come in.', '"Herein.'), ('Sit down."', 'Setz dich."')]
    assert read(write("a.tsv", "\n".join(map("\t".join, pairs)))) == pairs


def test_a_missing_side_is_blank_and_shifts_nothing(write):
    assert read(write("a.tsv", "a\tb\nc\n\nd\te\n")) == [
        ("a", "b"),
        ("c", ""),
        ("", ""),
        ("d", "e"),
    ]
    lines = '{"a": "x", "b": null}\n{"b": "z", "a": "y"}\n'
    assert read(write("a.jsonl", lines)) == [("x", ""), ("y", "z")]


@pytest.mark.parametrize(
    ("name", "content", "columns", "message"),
    [
        ("a.tsv", "a\tb\nc\td\te\nf\tg\n", None, "line 2: there are 3 columns"),
        ("a.tsv", "1\ta\tb\n2\tc\td\n", None, "has 3 columns.*--columns"),
        ("a.tsv", "id\tin\tout\nutt_7\ta\tb\n", None, "has 3 columns"),
        ("a.tsv", "train\tHund\tdog\n", None, "has 3 columns"),
        ("a.jsonl", '{"a": "x"}\n{"a": "x", "b": "y"}\n', None, "line 1: there is no field 'b'"),
        ("a.txt", "just text\n", ("text", "label"), "the two columns 'text' and 'label'"),
        ("a.csv", "cat,Katze\ndog,Hund\n", None, "names of its columns"),
        ("a.jsonl", '{"a": "x", "b": ["y"]}\n', None, "line 1: .* is not text"),
        ("a.txt", "just text\n", None, "only one column"),
        ("a.txt", "just\ntext\nwith a\ttab\n", None, "only one column"),
        ("a.tsv", "Saved\tin May\ntarget\tsource\na\tb\n", None, "line 2: this may be the names"),
        ("a.tsv", "", None, "no rows"),
        ("a.csv", "id,en,de\n1,a,b\n", None, "'id', 'en', 'de'.*--columns"),
        ("a.csv", "en,de\na,b\n", ("en", "fr"), "'fr'"),
        ("a.csv", "Good day.,Guten Tag.\n", None, "names of its columns"),
        ("a.csv", 'en,de\na,b\n"c,d\ne,f\n', None, "line 3: this is not valid CSV"),
        ("a.jsonl", '{"a": "x", "b": "y"}\n{"a": \n', None, "line 2"),
    ],
)
def test_an_unclear_file_is_refused(write, name, content, columns, message):
    with pytest.raises(NextwordError, match=message):
        read(write(name, content), columns=columns)


def test_files_of_different_lengths_are_refused_with_both_counts(write):
    with pytest.raises(NextwordError, match=r"a.txt has 3 lines, but .*b.txt has 2"):
        read(write("a.txt", "a\nb\nc\n\n"), write("b.txt", "a\nc\n\n"))


@pytest.mark.parametrize("lines", ["ab", ["ab"], [("a", "b", "c")], [("a", None)], 3])
def test_lines_must_be_pairs(lines):
    with pytest.raises(NextwordError, match="two strings"):
        read_pairs(None, None, lines, PairOptions())


def test_several_corpora_of_aligned_files(write):
    texts = {"a.de": "eins\nzwei\n", "a.en": "one\ntwo\n", "b.de": "drei", "b.en": "three"}
    paths = [write(name, text) for name, text in texts.items()]
    for sides in ((paths, None), (paths[::2], paths[1::2])):
        pairs = read_pairs(*sides, None, PairOptions())
        assert (pairs.sources, pairs.targets) == (["eins", "zwei", "drei"], ["one", "two", "three"])
    with pytest.raises(NextwordError, match="seem to be in one language"):
        read_pairs(paths[::2] + paths[1::2], None, None, PairOptions())
    with pytest.raises(NextwordError, match=r"a.de has 2 lines, but .*b.en has 1"):
        read_pairs(paths[::2], paths[:0:-2], None, PairOptions())
