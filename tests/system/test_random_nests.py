"""Random nests give the same bytes as their sequential runs. fuzz.py runs any other range of seeds."""

import fuzz
import pytest
from fuzz import NESTS_PER_MODULE, check


@pytest.mark.parametrize("form, seeds", [("raw", range(32)), ("O0", range(32, 48))], ids=["raw", "O0"])
def test_right_and_mostly_parallel(shared_perch, form, seeds):
    modules = [list(seeds[k : k + NESTS_PER_MODULE]) for k in range(0, len(seeds), NESTS_PER_MODULE)]
    verdicts = [verdict for module in modules for verdict in check(shared_perch, module, form)]
    assert [verdict for verdict in verdicts if verdict.kind == "FAILED"] == []
    assert sum(verdict.kind == "parallel" for verdict in verdicts) > len(seeds) / 2, verdicts


def test_an_element_kept_in_a_register_is_never_loaded_unset(shared_perch):
    assert [verdict.kind for verdict in check(shared_perch, [483, 1203], "raw")] == ["parallel", "parallel"]


def test_one_wrong_bit_is_blamed_on_its_nest(shared_perch, monkeypatch):
    real_output = fuzz.native_output

    def tampered(source, flags):
        output = real_output(source, flags)
        return output[:-1] + bytes([output[-1] ^ 1]) if "nest_4(" in source.read_text() else output

    monkeypatch.setattr(fuzz, "native_output", tampered)
    innocent, guilty = check(shared_perch, [3, 4], "raw")
    assert innocent.kind != "FAILED"
    assert guilty == fuzz.Verdict(4, "FAILED", "call 3, the result differs at byte 7")
