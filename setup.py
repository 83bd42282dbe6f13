"""The two build steps that pyproject.toml can't express."""

from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_py import build_py

NATIVE = "irm_edge/engine/native"


class BuildWithRegistry(build_py):
    """Copy the top-level models.toml into the built package."""

    def run(self):
        super().run()
        if not self.editable_mode:
            self.copy_file("models.toml", str(Path(self.build_lib, "irm_edge", "data")))


setup(
    cmdclass={"build_py": BuildWithRegistry},
    ext_modules=[
        Extension(
            "irm_edge.engine._kernel",
            sources=[f"{NATIVE}/kernel.c"],
            depends=[f"{NATIVE}/{name}.h" for name in ("x86", "product", "attention")],
            define_macros=[("Py_LIMITED_API", "0x030B0000")],
            extra_compile_args=["-O2", "-fno-strict-aliasing"],
            py_limited_api=True,
            optional=True,  # Without a compiler, llama.cpp's own slower kernels are used.
        )
    ],
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
