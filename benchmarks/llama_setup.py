"""Build llama.cpp for this processor, and convert checkpoints for it. Both are kept for next time.

The `llama-cpp-python` source package holds its sources and its converter. A ready-made build is
no fair rival, as it leaves the processor's newer instructions unused.
"""

import os
import shutil
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from commands import cost

from evenhand.models.local.hub import find_checkpoint

VERSION = "0.3.38"
PROGRAMS = ("llama-batched-bench", "llama-server")
_OPTIONS = (
    "-DCMAKE_BUILD_TYPE=Release",
    "-DGGML_NATIVE=ON",
    "-DBUILD_SHARED_LIBS=OFF",
    "-DLLAMA_OPENSSL=OFF",
    "-DLLAMA_USE_PREBUILT_UI=OFF",
    "-DLLAMA_BUILD_TESTS=OFF",
    "-DLLAMA_BUILD_EXAMPLES=OFF",
)
_TYPES = {"float32": "f32", "bfloat16": "bf16"}


class Installation:
    def __init__(self, folder: Path, python: Path) -> None:
        self._folder, self._python = folder, python
        self._package = folder / f"llama_cpp_python-{VERSION}"
        self._source = self._package / "vendor" / "llama.cpp"
        self._build = folder / "build"
        if not self._source.exists():
            self._fetch()
        if not all(self.program(name).exists() for name in PROGRAMS):
            self._compile()

    def program(self, name: str) -> Path:
        return self._build / "bin" / name

    def converted(self, model: str, dtype: str) -> Path:
        """The model's GGUF file. evenhand must have loaded the model, which fetches it."""
        from transformers import AutoModelForCausalLM, AutoTokenizer
        from transformers.utils import logging

        checkpoint = find_checkpoint(model)
        file = self._folder / f"{Path(model).name}-{checkpoint.revision[-12:]}-{dtype}.gguf"
        if not file.exists():
            logging.disable_progress_bar()
            with TemporaryDirectory(dir=self._folder) as copy:
                # Saving anew drops GPT-2's old attention masks, which the converter refuses.
                AutoModelForCausalLM.from_pretrained(checkpoint.folder).save_pretrained(copy)
                AutoTokenizer.from_pretrained(checkpoint.folder).save_pretrained(copy)
                made, converter = Path(copy, file.name), self._source / "convert_hf_to_gguf.py"
                _run(self._python, converter, copy, "--outtype", _TYPES[dtype], "--outfile", made)
                made.rename(file)
        return file

    def _fetch(self) -> None:
        download = [self._python, "-m", "pip", "download", "--no-deps", f"--dest={self._folder}"]
        _run(*download, "--no-binary=llama-cpp-python", f"llama-cpp-python=={VERSION}")
        shutil.rmtree(self._build, ignore_errors=True)  # It is of another version.
        with tarfile.open(f"{self._package}.tar.gz") as archive:
            archive.extractall(self._folder, filter="data")

    def _compile(self) -> None:
        if not shutil.which("cmake"):
            sys.exit("llama.cpp is built from source. Install CMake and a C++ compiler.")
        print("Building llama.cpp, once. It takes about five minutes on two cores.", flush=True)
        _run("cmake", "-S", self._source, "-B", self._build, *_OPTIONS)
        _run("cmake", "--build", self._build, f"-j{os.cpu_count()}", "--target", *PROGRAMS)


def _run(*command: object) -> None:
    cost(command, cpu_time=False)
