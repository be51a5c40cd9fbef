import pytest

from ncgt_stream.errors import UserError
from ncgt_stream.live.durability.contents import Checkpoint
from ncgt_stream.live.durability.folder import StateFolder
from ncgt_stream.live.durability.journal import Journal, JournalEntry
from ncgt_stream.live.protocols import Records


def step(number):
    return JournalEntry(
        number, [Records("t/0", [b"x", None], [number, number + 1])], {"at": number}, 5.0, 1.0, 0.0
    )


def written(folder, numbers):
    journal = Journal(folder)
    for number in numbers:
        journal.append(step(number))
    journal.rotate()
    return folder / f"journal-{numbers[0]:012d}"


def test_a_step_torn_anywhere_is_dropped_and_the_journal_goes_on(tmp_path):
    two = len(written(tmp_path, range(2)).read_bytes())
    path = written(tmp_path, range(3))
    whole = path.read_bytes()
    for torn in [whole[:cut] for cut in range(two, len(whole), 7)] + [whole[:two] + bytes(99)]:
        path.write_bytes(torn)
        assert list(Journal(tmp_path).replay(0)) == [step(0), step(1)]
        later = written(tmp_path, range(2, 4))
        assert list(Journal(tmp_path).replay(0)) == list(map(step, range(4)))
        later.unlink()


def test_damage_to_a_whole_step_is_not_taken_for_a_torn_end(tmp_path):
    path = written(tmp_path, range(2))
    whole = path.read_bytes()
    for at in range(0, len(whole) // 2, 3):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        with pytest.raises(UserError, match="damaged at step 0"):
            list(Journal(tmp_path).replay(0))


def test_missing_steps_are_noticed(tmp_path):
    written(tmp_path, range(2))
    written(tmp_path, range(5, 6))
    with pytest.raises(UserError, match="steps 2 to 4 are missing"):
        list(Journal(tmp_path).replay(0))


def test_the_folder_keeps_two_checkpoints_and_the_journal_from_the_older(tmp_path):
    folder = StateFolder(tmp_path)
    for first in (0, 3, 6):
        folder.save(first, *Checkpoint({}, {"step": first}).stored())
        written(tmp_path, range(first, first + 3))
    checkpoints = sorted(tmp_path.glob("checkpoint-*"))
    assert len(checkpoints) == len(list(tmp_path.glob("journal-*"))) == 2
    checkpoints[-1].write_bytes(b"damaged")
    assert folder.load().meta["step"] == 3
    assert [entry.number for entry in folder.journal.replay(3)] == list(range(3, 9))
    checkpoints[0].write_bytes(b"")
    with pytest.raises(UserError, match="No whole checkpoint is left"):
        folder.load()
    folder.close()
