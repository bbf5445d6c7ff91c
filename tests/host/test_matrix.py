"""The array-language example: its answers, its errors, and where its loops run."""

import math
import shutil

import pytest

FORCED = {"PERCH_FORCE": "1", "PERCH_REPORT": "report.json"}


def matrix(workspace, *words, **options):
    return workspace.command(workspace.build / "examples/perch-example-matrix", *words, **options)


def test_scripts_are_offloaded_and_their_neighbours_prefetched(perch):
    scripts = shutil.copytree(perch.root / "examples/matrix/scripts", perch.folder / "scripts")
    (scripts / "broken.m").write_text("for i = ")
    cpu = FORCED | {"PERCH_DEVICE": "cpu"}

    # A unit of heat is back after 10 steps as often as two walks on a line both are.
    heat = f"total = 1000000\nmiddle = {1e6 * (math.comb(10, 5) / 2**10) ** 2:.10g}\n"
    run = matrix(perch, "--wait", scripts / "heat.m", env=cpu)
    assert (run.stdout, run.stderr, perch.report()["artifact"]) == (heat, "", "compiled")
    assert perch.runs("spread.m", "cpu") >= 10 and perch.runs("spread.m", "original") == 0

    for script, output, function, calls in [
        ("powers.m", f"back_home = {math.comb(8, 4)}\nfrom_first = {2**8}\n", "square.m", 3),
        ("waves.m", "mean_energy = 4\n", "energy.md", 1),
    ]:
        for route in ["cpu", "cuda"]:
            run = matrix(perch, "--wait", scripts / script, env=FORCED | {"PERCH_DEVICE": route})
            assert (run.stdout, run.stderr, perch.report()["artifact"]) == (output, "", "cached")
            if route == "cpu" or script == "powers.m":  # sin needs libdevice, which may be absent.
                assert perch.runs(function, route) >= calls and perch.runs(function, "original") == 0


def test_a_check_that_fails_still_does(perch):
    script = perch.write(
        "shift.m",
        "function b = shift(a, n, by)\n"
        "  b = zeros(n, 1);\n"
        "  for i = 1:n\n"
        "    b(i) = a(i + by) * 2;\n"
        "  end\n"
        "end\n"
        "a = 1:1000;\n"
        "disp(sum(shift(a, 999, 1)))\n"
        "disp(sum(shift(a, 999, 2)))\n",
    )
    run = matrix(perch, "--wait", script.name, env=FORCED | {"PERCH_DEVICE": "cpu"})
    assert (run.stdout, run.returncode) == (f"{2 * sum(range(2, 1001))}\n", 1)
    assert run.stderr == "shift.m:4: element 1001 is out of bounds: a is 1x1000\n"
    assert perch.runs("shift.mii", "cpu") >= 1 and perch.runs("shift.mii", "original") == 1


ANSWERS = [
    ("1 + 2 * 3 ^ 2 - -2 ^ 2", "ans = 23"),
    ("a = [1 -2; 3, 4 - 1]", "a =\n   1  -2\n   3   3"),
    ("a * a' - a .* a", "ans =\n    4   -7\n  -12    9"),
    ("b = a; b(end, 1) = 7; disp([a(2) b(2) b(end)])", "  3  7  3"),
    ("disp(a(:, 2)' * a(1, :)')", "-8"),
    ("disp(sum(a, 1)), disp(sum(a, 2)'), disp(size(a(:)))", "  4  1\n  -1   6\n  4  1"),
    ("disp(0:0.1:0.3), disp(10:-4:1), 3:1", "    0  0.1  0.2  0.3\n  10   6   2\nans = [](1x0)"),
    ("disp((a > 0) & ~eye(2) | 0)", "  0  0\n  1  0"),
    ("disp([mod(-1, 3) max(1, 2) floor(2.5) 1 / 0 2 ^ -1])", "    2    2    2  Inf  0.5"),
    ("f = 1; for k = 1:25, f *= k; end, f, k", "f = 1.551121004e+25\nk = 25"),
    ("n = 2000000000; disp(n * n * n)", "8e+27"),
    (
        "function y = fib(n)\n if n < 2\n y = n; return\n end\n y = fib(n - 1) + fib(n - 2);\nend\nfib(15)",
        "ans = 610",
    ),
    ("function m = poke(m), m(1) = 0; end\nc = poke(a); disp([c(1) a(1)])", "  0  1"),
    (
        "s = 0; t = 0;\nwhile 1\n t += 1;\n if t == 2, continue, elseif t > 4, break, end\n s += t;\nend\ns",
        "s = 8",
    ),
    ("if 0 && a(9) || 1, disp('short % circuit'), end  % comment", "short % circuit"),
    ("s = [1 ...\n 2]", "s =\n  1  2"),
]


def test_language_at_the_prompt(alone):
    run = matrix(alone, input="".join(source + "\n" for source, _ in ANSWERS))
    assert (run.stdout, run.stderr, run.returncode) == (
        "".join(answer + "\n" for _, answer in ANSWERS),
        "",
        0,
    )


ERRORS = [
    ("a(3, 1)", "line 1: row 3 is out of bounds: a is 2x2"),
    ("a(0)", "line 1: element 0 is out of bounds: a is 2x2"),
    ("for i = 1:3\n a(i, 1) = 9;\nend", "line 2: row 3 is out of bounds: a is 2x2"),
    ("a(1.5)", "line 1: a subscript must be a whole number below 2^31, not 1.5"),
    ("a + [1 2 3]", "line 1: the operands of + do not fit: 2x2 and 1x3"),
    ("a * [1 2]", "line 1: the operands of * do not fit: 2x2 and 1x2"),
    ("if a, end", "line 1: a number is needed here, not a 2x2 matrix"),
    ("zeros(100000)", "line 1: a 100000x100000 matrix is too large"),
    ("zeros(-1)", "line 1: a size cannot be -1"),
    ("nothing(1)", "line 1: 'nothing' is undefined"),
    ("sqrt(1, 2)", "line 1: sqrt takes 1 argument, not 2"),
    ("[1 2\n3]", "line 2: row 2 is not as long as the first"),
    ("x = (1 +", "line 1: expected a value, but found the end of the line"),
    ("x = @", "line 1: unexpected character '@'"),
    ("break", "line 1: 'break' and 'continue' belong in a loop"),
    ("function y = f(x), y = f(x); end, f(1)", "line 1: the recursion is more than 256 deep"),
    ("(" * 10000, "line 1: this is nested more than 250 deep"),
    ("1" + "+1" * 10000, "line 1: this is nested more than 250 deep"),
]


def test_errors_leave_the_workspace_as_it_was(alone):
    run = matrix(
        alone, input="a = [1 2; 3 4];\n" + "".join(source + "\n" for source, _ in ERRORS) + "disp(a)\nif 1"
    )
    assert run.stderr.splitlines() == [message for _, message in ERRORS] + ["line 1: this 'if' has no 'end'"]
    assert (run.stdout, run.returncode) == ("  1  2\n  3  4\n", 1)


@pytest.mark.parametrize(
    "text", ["x = 1;\ndisp(x + 1)\n", "\ufeffx = 1;\r\ndisp(x + 1)"], ids=["clean", "saved"]
)
def test_file_as_people_save_it(alone, text):
    assert matrix(alone, alone.write("two.m", text)).stdout == "2\n"


def test_unreadable_script(alone):
    for name in ["absent.m", "."]:
        run = matrix(alone, name)
        assert run.returncode == 1 and run.stderr.startswith(f"matrix: cannot read {name}: ")
