"""Compiled code gets the pool, overlapped copies and graphs. tests/client has the details of each."""


def test_copies_overlap_and_launches_are_replayed(perch, program):
    stages = program("programs/stages.c")
    run = perch.offload(stages.module, env={"PERCH_PINNED_MEMORY": "64K"})
    stages.assert_offloaded(run)
    assert run.totals["overlapped_copy_bytes"] >= 2 * 2 * 6000  # In each call, c goes late and b comes early.
    assert run.total("launches", "relax") == 800
    assert run.total("replayed_launches", "relax") == 2 * 400 - 120 - 40
    assert run.totals["launches"] == 800 + run.total("launches")
