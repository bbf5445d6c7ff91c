"""Random nests give the same bytes as their sequential runs. fuzz.py runs any other range of seeds."""

import fuzz
import pytest
from fuzz import Setup, check, modules_of
from idioms import FIRST_IDIOM
from transformations import EVERY_TRANSFORMATION

ON_GPU = Setup(devices=("cuda",))


def right_and_mostly_parallel(perch, seeds, setup):
    verdicts = [verdict for module in modules_of(seeds) for verdict in check(perch, module, setup)]
    assert [verdict for verdict in verdicts if verdict.kind == "FAILED"] == []
    assert sum(verdict.kind == "parallel" for verdict in verdicts) > len(seeds) / 2, verdicts
    return {name for verdict in verdicts for name in verdict.transformations}


@pytest.mark.parametrize(
    "seeds, setup",
    [(range(24), Setup()), (range(24, 40), Setup("O0")), (range(40, 48), Setup(choices=True))],
    ids=["raw", "O0", "choices"],
)
def test_nests_of_any_shape(shared_perch, seeds, setup):
    right_and_mostly_parallel(shared_perch, seeds, setup)


def test_idioms_exercise_every_transformation(shared_perch):
    seeds = range(FIRST_IDIOM, FIRST_IDIOM + 44)
    exercised = right_and_mostly_parallel(shared_perch, seeds[:22], Setup())
    exercised |= right_and_mostly_parallel(shared_perch, seeds[22:], Setup("O0", choices=True))
    assert exercised == {*EVERY_TRANSFORMATION, "chosen sizes"}


def test_an_element_kept_in_a_register_is_never_loaded_unset(shared_perch):
    assert [verdict.kind for verdict in check(shared_perch, [483, 1203], ON_GPU)] == ["parallel", "parallel"]


def test_one_wrong_bit_is_blamed_on_its_nest(shared_perch, monkeypatch):
    real_output = fuzz.native_output

    def tampered(source, flags):
        output = real_output(source, flags)
        return output[:-1] + bytes([output[-1] ^ 1]) if "nest_4(" in source.read_text() else output

    monkeypatch.setattr(fuzz, "native_output", tampered)
    innocent, guilty = check(shared_perch, [3, 4], ON_GPU)
    assert innocent.kind != "FAILED"
    assert guilty == fuzz.Verdict(4, "FAILED", "cuda: call 3, the result differs at byte 7")
