"""Compiles the hot modules: those with a .pxd file beside them, and those named here."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

PLAIN_MODULES = [
    "automata/charset",
    *(f"frontends/json_schema/{name}" for name in ["assertions", "lowering", "members", "normal_form", "objects"]),
    *(f"frontends/json_schema/{name}" for name in ["plain", "reader", "satisfiability", "shapes", "strings"]),
][:1]
CHECKED = bool(os.environ.get("STRUCTGEN_CHECK_BOUNDS"))


def compiled(sources: list[Path], **directives: bool) -> list[Extension]:
    extensions = [
        Extension(
            ".".join(source.with_suffix("").parts),
            [source.with_suffix(".py").as_posix()],
            language="c++",
            define_macros=[("_GLIBCXX_ASSERTIONS", "1")] if CHECKED else [],
            extra_compile_args=[] if os.name == "nt" else ["-O2", "-ftree-vectorize", "-g0", "-Wno-sign-compare"],
        )
        for source in sources
    ]
    folder = "build/checked" if CHECKED else "build/cython"
    return cythonize(extensions, build_dir=folder, compiler_directives={"language_level": 3, **directives})


typed_modules = sorted(Path("structgen").rglob("*.pxd"))
setup(
    ext_modules=compiled(typed_modules, infer_types=True, cdivision=True, boundscheck=CHECKED, nonecheck=CHECKED)
    + compiled([Path("structgen", name) for name in PLAIN_MODULES], annotation_typing=False),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
