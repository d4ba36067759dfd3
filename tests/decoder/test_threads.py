import os

from structgen.backends.context_threads import Reading, ThreadCount, read_load, usable_cores


def test_threads_give_way_to_other_programs_and_come_back():
    count, seen = ThreadCount(4, Reading(0, 0, 0)), []
    for reading in [(1, 3.9, 0), (2, 6, 0), (3, 8, 0.1), (4, 8.2, 0.1), (5, 9.2, 3), (6, 10, 3), (17, 28, 3)]:
        count.update(Reading(*reading))
        seen.append(count.now)
    assert seen == [4, 2, 2, 1, 4, 1, 4]


def test_the_machine_is_read():
    assert 1 <= usable_cores() <= os.cpu_count()
    assert all(later >= earlier for earlier, later in zip(read_load(), read_load(), strict=True))
