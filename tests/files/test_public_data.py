"""Public data sets, as their publishers saved them, give their known counts."""

import pytest
from ncgt_connectors.files.history import open_history
from ncgt_connectors.files.options import ReadOptions

from ncgt_stream import UserError

COUNTS = {
    "static/com-dblp.ungraph.txt.gz": (317_080, 1_049_866),
    "static/facebook-links.txt.gz": (63_731, 817_090),
    "static/web-NotreDame.txt.gz": (325_729, 1_117_563),
    "static/cnr-2000.txt.gz": (325_557, 2_826_411),
    "static/git_edges.csv": (37_700, 289_003),
    "static/email-Eu-core.txt": (1_005, 16_706),
    "static/football.edges": (115, 613),
    "temporal/CollegeMsg.txt.gz": (1_899, 13_838),
    "temporal/out.opsahl-ucsocial": (1_899, 13_838),
    "temporal/sx-mathoverflow.txt.gz": (24_818, 199_973),
    "snapshots/as-733": (4_094, 9_280),
    "snapshots/facebook-wall-monthly": (60_730, 606_175),
    "snapshots/got-seasons": (406, None),
    "snapshots/greene-merge_split": (1_000, None),
    "formats/asoiaf-all-edges.csv": (796, 2_823),
    "formats/quaker-edges.csv": (96, 162),
    "formats/quakers-network.graphml": (96, 162),
    "formats/chesapeake.mtx": (39, 170),
    "formats/football.gml": (115, 613),
    "formats/zachary.net": (34, None),
    "formats/out.ucidata-zachary": (34, 78),
}


def count(path, columns=None):
    with open_history(path, ReadOptions(columns=columns)) as history:
        list(history.batches())
    return history.distinct


@pytest.mark.parametrize("name", COUNTS)
def test_counts_with_no_options(name, data):
    nodes, edges = count(data / name)
    assert (nodes, COUNTS[name][1] and edges) == COUNTS[name]


@pytest.mark.parametrize(
    ("name", "counts"), [("primaryschool.csv", (242, 8_317)), ("soc-sign-bitcoinotc.csv.gz", (5_881, 21_492))]
)
def test_counts_with_the_columns_that_the_message_suggests(name, counts, data):
    with pytest.raises(UserError, match="--columns") as refusal:
        count(data / "temporal" / name)
    assert count(data / "temporal" / name, str(refusal.value).split()[-1]) == counts
