"""Small inputs that would overflow a stack or take minutes are refused by name, and large ones are served."""

import subprocess

import pytest


def nest(depth=1, name="deep", after=""):
    lines = [f"define void @{name}(ptr %a, i64 %n) {{", "h0:", "br label %h1"]
    for d in range(1, depth + 1):
        lines += [f"h{d}:", f"%i{d} = phi i64 [0, %h{d - 1}], [%n{d}, %l{d}]", f"br label %h{d + 1}"]
    lines += [f"h{depth + 1}:", f"%p = getelementptr inbounds i64, ptr %a, i64 %i{depth}"]
    lines += ["store i64 %i1, ptr %p", f"br label %l{depth}"]
    for d in range(depth, 0, -1):
        lines += [f"l{d}:", f"%n{d} = add nsw i64 %i{d}, 1", f"%c{d} = icmp slt i64 %n{d}, %n"]
        lines += [f"br i1 %c{d}, label %h{d}, label %l{d - 1}"]
    return "\n".join([*lines, "l0:", after, "ret void", "}", ""])


def arrays(depth):
    return f"@g = external global {'[1 x ' * depth}i8{']' * depth}\n"


def structs(depth, width=1):
    chain = "".join(f"%t{i + 1} = type {{{', '.join([f'%t{i}'] * width)}}}\n" for i in range(depth))
    return f"%t0 = type i8\n{chain}@g = external global %t{depth}\n"


def sums(pairs):
    """Bitcode has no brackets to count."""
    text = f"@g = global i64 {'add (i64 xor (i64 ' * pairs}ptrtoint (ptr @g to i64){', i64 1)' * 2 * pairs}\n"
    return subprocess.run(["llvm-as-22"], input=text.encode(), stdout=subprocess.PIPE, check=True).stdout


def metadata(length):
    return (
        "!all = !{!0}\n" + "".join(f"!{i} = !{{!{i + 1}}}\n" for i in range(length)) + f"!{length} = !{{}}\n"
    )


def aliases(length):
    return "@a0 = global i8 0\n" + "".join(f"@a{i + 1} = alias i8, ptr @a{i}\n" for i in range(length))


def twice(kind):
    return f"%v = load volatile {kind}, ptr %a\nstore volatile {kind} %v, ptr %a"


def write(perch, contents):
    path = perch.folder / "module"
    path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return path


REFUSED = {
    "brackets": (lambda: "\n" + arrays(1025), "line 2: brackets nest more than 1024 deep"),
    "more brackets": (lambda: arrays(300_000), "line 1: brackets nest more than 1024 deep"),
    "types": (lambda: structs(1025), "a type nests more than 1024 deep"),
    "shared types": (lambda: structs(60, width=2), "a type has more than 16777216 parts"),
    "constants": (lambda: sums(512), "a constant nests more than 1024 deep"),
    "metadata": (lambda: metadata(300_000), "nest too deeply to be read with 8 MiB of stack"),
    "prefixes": (lambda: f"@g = global ptr {'no_cfi ' * 300_000}@g", "nest too deeply"),
    "aliases": (lambda: aliases(28_000), "reading it takes more than 2 s"),
    "loops": (lambda: nest(129), "the function deep nests loops 129 deep, and the limit is 128"),
    "more loops": (lambda: nest(20_000), "nests loops 20000 deep"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_module_past_a_limit_is_refused(shared_perch, name):
    make, error = REFUSED[name]
    done = shared_perch.command("compile", write(shared_perch, make()))
    assert done.returncode == 1 and done.stderr.count("\n") == 1
    assert "the IR is past a limit: " in done.stderr and error in done.stderr
    assert not (shared_perch.cache / "crashes").exists()


@pytest.mark.parametrize("make", [lambda: arrays(1024), lambda: structs(1024), lambda: metadata(10_000)])
def test_a_module_at_a_limit_is_compiled(shared_perch, make):
    done = shared_perch.command("compile", "--force", write(shared_perch, make() + nest()))
    assert ".entry" in done.stdout, done.stderr


def test_a_function_past_a_limit_is_left_and_its_neighbours_are_not(shared_perch):
    past = {
        "deep": (nest(17), "nests loops 17 deep, and the limit is 16"),
        "deeper": (nest(128, "deeper"), "nests loops 128 deep"),
        "integer": (nest(1, "integer", twice("i100000")), "an integer of more than 4096 bits"),
        "vector": (nest(1, "vector", twice("<60000 x i8>")), "a value of more than 4096 elements"),
        "array": (nest(1, "array", twice("[1000 x [1000 x i8]]")), "a value of more than 4096 elements"),
    }
    module = write(shared_perch, "".join(text for text, _ in past.values()) + nest(1, "plain"))
    lines = shared_perch.command("explain", "--force", module).stdout.splitlines()
    for name, (_, reason) in past.items():
        assert any(name in line and reason in line for line in lines), lines
    assert any("plain" in line and "offloaded" in line and "not" not in line for line in lines), lines


def test_the_host_refuses_deep_brackets_too(shared_perch):
    run = shared_perch.run(write(shared_perch, arrays(300_000)))
    assert run.status > 0 and "brackets nest more than 1024 deep" in run.stderr


def test_open_brackets_in_what_is_not_ir_do_not_hide_that(shared_perch):
    source = "int main() {\n" + "for (int i = 0; i < 9; ++i) f();\n" * 2000
    assert "is C or C++ source" in shared_perch.command("compile", write(shared_perch, source)).stderr


def test_a_module_of_64_mib_is_served(perch):
    """A table and many functions, as a large program has."""
    steps = "".join(f"  %value{i + 1} = mul nsw i64 %value{i}, %argument\n" for i in range(40))
    function = f"(i64 %value0, i64 %argument) {{\n{steps}  ret i64 %value40\n}}\n"
    table = f'@table = constant [{48 << 20} x i8] c"{"perch-64" * (6 << 20)}"\n'
    module = write(perch, table + "".join(f"define i64 @f{i}{function}" for i in range(10_000)) + nest())
    assert module.stat().st_size > 64 << 20
    compiled = perch.command("compile", "--force", module)
    assert ".entry" in compiled.stdout, compiled.stderr
    perch.command("stop")
    assert perch.command("compile", "--force", module).stdout == compiled.stdout
    assert not (perch.cache / "perchd.sock").exists()
