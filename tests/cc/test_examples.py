import shutil


def copy_example(project, name):
    shutil.rmtree(project.folder)
    shutil.copytree(project.root / "examples" / name, project.folder)


def assert_routes(project, command, expected, functions):
    """Each of the functions is named by a part of its symbol."""
    assert expected.strip() and project.run(*command).output == expected
    for device in ["cpu", "cuda"]:
        run = project.run(*command, device=device)
        assert run.output == expected
        for function in functions:
            assert any(function in name for name in run.runs(device)), (function, run.report)
            assert not any(function in name for name in run.runs("original")), (function, run.report)


def test_make_project(project):
    copy_example(project, "make")
    project.do("make", "CC=clang-22")
    expected = project.run("./edges", "64").output
    project.do("make", "clean")
    project.do("make", "CC=perch cc")
    assert b"image.h" in project.bytes_of("filters.d")
    assert_routes(project, ["./edges", "64"], expected, ["main", "blur", "find_edges"])


def test_cmake_project(project):
    copy_example(project, "cmake")
    project.do("clang++-22", "main.cpp", "geometry.cpp")
    expected = project.run("./a.out", "64").output
    launcher = "-DCMAKE_CXX_COMPILER_LAUNCHER=perch;c++"
    project.do("cmake", "-S", ".", "-B", "build", "-DCMAKE_CXX_COMPILER=clang++-22", launcher)
    project.do("cmake", "--build", "build")
    assert_routes(project, ["build/neighbours", "64"], expected, ["17squared_distances", "count_neighbours"])


def test_fortran_program(project, flang):
    copy_example(project, "fortran")
    project.do(flang, "-O2", "plate.f90")
    expected = project.run("./a.out", "48").output
    project.do("perch", "fc", "-O2", "plate.f90", "-o", "plate")
    assert_routes(project, ["./plate", "48"], expected, ["_QQmain", "Pdiffuse", "Prelax"])
