import shutil
from contextlib import closing

from ncgt_connectors.json_format import JsonFormat

from benchmarks.live import weights_of
from ncgt_stream import pipeline
from ncgt_stream.engine import Engine
from ncgt_stream.live.durability.folder import StateFolder
from ncgt_stream.live.ingest.progress import Checkpoint, Progress
from ncgt_stream.live.protocols import FormatSettings
from tests.live.durability.make_fixture import FIXTURE, START


def test_a_state_folder_of_format_1_loads_and_goes_on(tmp_path):
    shutil.unpack_archive(FIXTURE, tmp_path)
    with closing(StateFolder(tmp_path)) as folder:
        saved = Checkpoint(*folder.load())
        engine = Engine.from_state(*saved.part("engine"))
        engine.verify()
        assert (engine.edge_count, engine.community_count, engine.modularity) == (6, 2, 0.5)
        progress = Progress(JsonFormat(FormatSettings()), saved)
        pipeline.run(progress.replay(folder.journal), engine)
    assert progress.position["edges"]["offsets"] == [9]
    assert (engine.edge_count, engine.weight("a", "b"), engine.weight("g", 7)) == (8, 2, 1)
    engine.advance(START + 106)
    engine.verify()
    assert weights_of(engine) == {("a", "b"): 1, ("7", "g"): 1}
