import pytest
from ncgt_connectors.files.membership import read_membership

from ncgt_stream import UserError


@pytest.mark.parametrize(
    "content",
    [
        "node,community\nann,7\n1,7\n007,9\n",
        "ann 7\n1 7\n007 9\n",
        "Teams\n\nCommunity;Age;Id\n7;30;ann\n7;31;1\n9;32;007\n",
        "person,team\nann,7.0\n1,7.0\n007,9.0\nbo,\ncy,NaN\n",
        "Id,Label,modularity_class\nann,A,7\n1,B,7\n007,C,9\n",
    ],
)
def test_a_membership_as_people_save_it(content, save):
    assert read_membership(save(content)) == {"ann": 7, 1: 7, "007": 9}


@pytest.mark.parametrize("name", ["m.csv", "m.tsv", "m.csv.gz", "m.parquet", "m.xlsx"])
def test_what_detect_writes_is_read_back(name, ncgt, save):
    ncgt("detect", save("source,target\n=a,b\n1,2\n"), "--out", name)
    membership = read_membership(name)
    assert membership.keys() == {"=a", "b", 1, 2}
    assert membership["=a"] == membership["b"] != membership[1] == membership[2]


def test_a_node_in_two_communities_is_no_partition(save):
    with pytest.raises(UserError, match="puts 'a' in several communities"):
        read_membership(save("node,community\na,1\na,2\n"))
