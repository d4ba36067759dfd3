"""Compiles the hot modules: those with a .pxd file beside them."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

CHECKED = bool(os.environ.get("STRUCTGEN_CHECK_BOUNDS"))

extensions = [
    Extension(
        ".".join(declarations.with_suffix("").parts),
        [declarations.with_suffix(".py").as_posix()],
        language="c++",
        define_macros=[("_GLIBCXX_ASSERTIONS", "1")] if CHECKED else [],
        extra_compile_args=[] if os.name == "nt" else ["-O2", "-ftree-vectorize", "-g0", "-Wno-sign-compare"],
    )
    for declarations in sorted(Path("structgen").rglob("*.pxd"))
]
directives = {"language_level": 3, "infer_types": True, "cdivision": True, "boundscheck": CHECKED, "nonecheck": CHECKED}
setup(
    ext_modules=cythonize(
        extensions, build_dir=f"build/{'checked' if CHECKED else 'fast'}", compiler_directives=directives
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
