"""Explicit and assumed shapes, sections, array expressions and allocatables all take both routes."""

import pytest

# How often each is called.
KERNELS = {
    "explicit_shape": 1,
    "lower_bounds": 1,
    "leading_dimension": 1,
    "assumed_shape": 2,
    "contiguous_shape": 1,
    "whole_arrays": 2,
    "sections": 1,
    "through_temporary": 1,
    "masked": 1,
    "intrinsics": 1,
    "in_module": 1,
    "in_type": 1,
    "one_dimension": 2,
}


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_array_forms(project, flang, device):
    project.do(flang, "-O0", "arrays.f90", "-o", "native")
    project.do("perch", "fc", "--perch-strict", "-O2", "arrays.f90", "-o", "arrays")
    run = project.run("./arrays", device=device)
    assert run.output == project.run("./native").output
    assert {name: run.runs(device)[f"_QMkernelsP{name}"] for name in KERNELS} == KERNELS
