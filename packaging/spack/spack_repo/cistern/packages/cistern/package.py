from pathlib import Path

from spack_repo.builtin.build_systems.cmake import CMakePackage

from spack.package import *


class Cistern(CMakePackage):
    """The device, queue and memory layer for SYCL: a queue-ordered pool, typed buffers and fast
    transfers, for C++, C, Fortran and Python."""

    # The checkout that holds this recipe.
    git = Path(__file__).resolve().parents[6].as_uri()
    homepage = git

    license("Apache-2.0")

    version("main", branch="main")

    variant(
        "sycl",
        default="dpcpp",
        values=("dpcpp", "adaptivecpp"),
        multi=False,
        description="The SYCL implementation, which programs must be compiled with too",
    )
    variant("tools", default=True, description="Build the cistern program")
    variant("fortran", default=False, description="Build the Fortran module")
    variant("python", default=False, description="Build the Python package")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("fortran", type="build", when="+fortran")
    depends_on("cmake@3.25:", type="build")
    depends_on("fmt@9:", type="build")

    requires("%cxx=oneapi@2025:", when="sycl=dpcpp", msg="DPC++ comes with Intel's compiler")
    depends_on("hipsycl@24.06.0:", when="sycl=adaptivecpp")  # AdaptiveCpp's former name

    with when("+tools"):
        depends_on("cli11", type="build")
        depends_on("nlohmann-json", type="build")
        depends_on("zlib-api")

    with when("+python"):
        extends("python")
        depends_on("cmake@3.26:", type="build")
        depends_on("python@3.12:", type=("build", "link", "run"))
        depends_on("py-nanobind@2.10:", type="build")
        depends_on("py-numpy@2.1:", type="run")
        conflicts("~tools", msg="the Python package makes its reports with the program")
        conflicts("sycl=adaptivecpp", msg="the Python package needs DPC++")

    def cmake_args(self) -> List[str]:
        return [
            self.define_from_variant("CISTERN_SYCL", "sycl"),
            self.define_from_variant("CISTERN_BUILD_TOOLS", "tools"),
            self.define_from_variant("CISTERN_BUILD_FORTRAN", "fortran"),
            self.define_from_variant("CISTERN_BUILD_PYTHON", "python"),
            self.define("CISTERN_BUILD_TESTS", False),
        ]
