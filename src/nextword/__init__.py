"""Train language models on your own text, on your own machine."""

# This file imports nothing until a name is used. So `nextword --help` does not wait for NumPy and
# Numba, and the command can handle Ctrl-C before its first import.


def __getattr__(name: str) -> object:
    from nextword.core.extras import extra_for, import_name, public_modules

    modules = public_modules()
    if name == "__all__":
        return [each for each in modules if not (extra_for(modules[each]) or each[0] == "_")]
    if name not in modules:
        raise AttributeError(f"module 'nextword' has no attribute {name!r}")
    return import_name(f"{modules[name]}:{name}")


def __dir__() -> list[str]:
    return [*__getattr__("__all__"), "__version__"]
