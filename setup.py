"""Compiles the hot modules: those with a .pxd file beside them, and those named here."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

PLAIN_MODULES = ["structgen/automata/charset.py"]
CHECKED = bool(os.environ.get("STRUCTGEN_CHECK_BOUNDS"))

sources = [path.with_suffix(".py") for path in sorted(Path("structgen").rglob("*.pxd"))] + [*map(Path, PLAIN_MODULES)]
extensions = [
    Extension(
        ".".join(source.with_suffix("").parts),
        [source.as_posix()],
        language="c++",
        define_macros=[("_GLIBCXX_ASSERTIONS", "1")] if CHECKED else [],
        extra_compile_args=[] if os.name == "nt" else ["-O2", "-ftree-vectorize", "-g0", "-Wno-sign-compare"],
    )
    for source in sources
]
setup(
    ext_modules=cythonize(
        extensions,
        build_dir="build/checked" if CHECKED else "build/cython",
        compiler_directives={"language_level": 3, "cdivision": True, "boundscheck": CHECKED, "nonecheck": CHECKED},
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
