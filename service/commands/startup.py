"""Process-wide settings that shorten a local `elengine run`, which mostly imports modules."""

import atexit
import gc
import importlib.util
import sys

# Above the number of container objects that the imports of a local job allocate.
GC_THRESHOLD = 500_000
# SciPy reads every attribute of NumPy, which imports these without using them.
UNUSED_NUMPY_MODULES = ("f2py", "testing")


def reduce_startup_time() -> None:
    """Skip unused imports and early garbage collections. Call it before importing the engine."""
    gc.set_threshold(GC_THRESHOLD)
    atexit.register(gc.freeze)  # skips the collections at exit
    _defer_numpy_modules()
    _disable_pandas_in_arrow()
    _skip_field_descriptions()


def _skip_field_descriptions() -> None:
    """Stop each schema from parsing its own source for descriptions, which only OpenAPI shows."""
    from elengine.contract.wire import Record, Request

    for base_class in (Request, Record):
        base_class.model_config["use_attribute_docstrings"] = False


def _defer_numpy_modules() -> None:
    """Make each of `UNUSED_NUMPY_MODULES` load on its first attribute access."""
    import numpy

    for name in UNUSED_NUMPY_MODULES:
        spec = importlib.util.find_spec(f"numpy.{name}")
        if spec and spec.loader and spec.name not in sys.modules:
            spec.loader = importlib.util.LazyLoader(spec.loader)
            module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            setattr(numpy, name, module)


class _PandasBlocker:
    """An import finder that makes pandas appear not to be installed."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def _disable_pandas_in_arrow() -> None:
    """Stop pyarrow from importing pandas, which takes 0.2 s, to test values for pandas types.

    pyarrow tries the import once, on its first conversion. No pandas object reaches it here.
    """
    import pyarrow as pa

    sys.meta_path.insert(0, blocker := _PandasBlocker())
    try:
        pa.array([])
    finally:
        sys.meta_path.remove(blocker)
