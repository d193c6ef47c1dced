import json

import pandas
import pytest

from nextword import NextwordError
from nextword.records.nbest import read_lists
from nextword.records.options import NbestOptions

LAYOUTS = {
    "quoted": {"a.tsv": '"u-1"\t"1"\t"-1.0"\t"the fax"\n"u-1"\t"2"\t"-1.5"\t"the fox"\n'},
    "trailing tab": {"a.tsv": "u-1\t1\t-1.0\tthe fax\t\nu-1\t2\t-1.5\tthe fox\t\n"},
    "csv": {"a.csv": "u-1,-1.0,the fax\nu-1,-1.5,the fox\n"},
    "espnet": {
        "d/10best_recog/text": "u-1 the fox\n",
        "d/10best_recog/score": "u-1 tensor(-1.5000, device='cuda:0')\n",
        "d/2best_recog/text": "u-1 the fax\n",
        "d/2best_recog/score": "u-1 -1.0\n",
        "d/logdir/output.1/2best_recog/text": "u-1 the fax\n",
        "d/logdir/output.1/2best_recog/score": "u-1 tensor(-1.)\n",
    },
    "espnet 1": {
        "a.json": json.dumps(
            {
                "utts": {
                    "u-1": {
                        "output": [
                            {"rec_text": "▁the▁fax<eos>", "score": -1},
                            {"rec_text": "▁the▁fox<eos>", "score": -1.5},
                        ]
                    }
                }
            },
            indent=4,
        )
    },
    "kaldi": {
        "d/text": "u-1-1 the fax \nu-1-2 the fox \n",
        "d/ac_cost": "u-1-1 5\nu-1-2 12.5\n",
        "d/lm_cost": "u-1-1 0.5\nu-1-2 0.25\n",
    },
}


def contents(given, **options):
    lists = read_lists(given, NbestOptions(**options))
    return lists.ids, lists.texts, lists.scores.tolist()


@pytest.mark.parametrize("files", LAYOUTS.values(), ids=LAYOUTS)
def test_every_layout_gives_the_same_list(files, write, tmp_path):
    for name, content in files.items():
        write(name, content)
    assert contents(tmp_path / name.partition("/")[0]) == (
        ["u-1"],
        ["the fax", "the fox"],
        [-1, -1.5],
    )


def test_kaldis_text_with_and_without_its_costs(write):
    text, *_ = (write(name, content) for name, content in LAYOUTS["kaldi"].items())
    assert contents(text, acoustic_scale=1)[2] == [-5.5, -12.75]
    assert contents(write("alone", text.read_text())) == (["u-1"], ["the fax", "the fox"], [0, 0])
    with pytest.raises(NextwordError, match="ac_cost has no number for 'u-1-3'"):
        contents(write("d/text", "u-1-3 a\n"))
    with pytest.raises(NextwordError, match="int2sym"):
        contents(write("d/text", "u-1-1 12 7\n"))


def test_blank_texts_and_clashing_ids(write, tmp_path):
    assert contents(write("a.tsv", "u\t1\t-1\t\n")) == (["u"], [""], [-1])
    for name in ("dev", "test"):
        write(f"d/{name}/1best_recog/text", f"u {name}\n")
        write(f"d/{name}/1best_recog/score", "u -1\n")
    with pytest.raises(NextwordError, match="two different lists"):
        contents(tmp_path / "d")


def test_a_frame():
    frame = pandas.DataFrame({"ID": [7, 7], "text": ["a", "b"], "score": [-1.0, -2.0]})
    assert contents(frame) == (["7"], ["a", "b"], [-1, -2])
