"""collscope's recipe for Spack 1.0 or later. doc/install.md says how to use it."""
import os

from spack.package import depends_on, license, requires, variant, version
from spack_repo.builtin.build_systems.makefile import MakefilePackage


class Collscope(MakefilePackage):
    """A profiler for MPI collectives: who sends how much to whom, and who is late."""

    # The tarball of `make dist`, in the working folder.
    url = f"file://{os.getcwd()}/collscope-0.1.0.tar.gz"
    manual_download = True

    license("BSD-3-Clause")
    version("0.1.0")

    variant("symbols", default=True, description="Name call sites, with libdw")
    variant("plots", default=True, description="Draw pictures, with cairo")
    variant("web", default=True, description="Serve the web page, with libmicrohttpd")

    requires("platform=linux")

    depends_on("c", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("mpi@3:")
    depends_on("otf2@3:")
    depends_on("hwloc@2:")
    depends_on("zlib-api")
    depends_on("xxhash@0.8:", type="build")
    depends_on("elfutils", when="+symbols")
    depends_on("cairo+pdf+svg+ft+fc", when="+plots")
    depends_on("libmicrohttpd", when="+web")

    # `make check` needs Debian's two MPIs side by side.
    build_time_test_callbacks = []

    @property
    def build_targets(self):
        libraries = {"symbols": "libdw", "plots": "cairo", "web": "libmicrohttpd"}
        without = [libraries[name] for name in libraries if self.spec.satisfies(f"~{name}")]
        return [f"MPICC={self.spec['mpi'].mpicc}", f"WITHOUT={' '.join(without)}"]

    @property
    def install_targets(self):
        return ["install", f"PREFIX={self.prefix}", *self.build_targets]
