"""Lists the public API. At a release, run `python -m tests.public > tests/released.txt`."""

import importlib
import inspect
import pkgutil

import bridge

MODULES = ["bridge", "bridge.aio", "bridge.adapters.onnx", "bridge.adapters.tfjs"]
# Users get these from calls, so only their names count, and not their modules.
RETURNED = "Call GpuPool Info Installation JsKernel Profile Report Share WgslKernel Wrapped".split()


def _members(name, kind, is_constructed):
    for member in dir(kind):
        value = getattr(kind, member, None)
        is_special = member.endswith("__") and inspect.isfunction(value)
        if member in ("__init__", "__new__") and not is_constructed:
            continue
        if is_special or not member.startswith("_"):
            yield f"{name}.{member}", value


def everything():
    """By name: each public function, class and class attribute."""
    found = {}
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            value = found[f"{module.__name__}.{name}"] = getattr(module, name)
            if inspect.isclass(value) and not issubclass(value, BaseException):
                found.update(_members(f"{module.__name__}.{name}", value, name != "GPUArray"))
    for entry in pkgutil.walk_packages(bridge.__path__, "bridge."):
        for name, value in vars(importlib.import_module(entry.name)).items():
            if name in RETURNED and value.__module__ == entry.name:
                found.update(_members(name, value, False))
    return found


def signature(value):
    """Without annotations, and with `...` for each default."""
    if not (inspect.isfunction(inspect.unwrap(value)) or inspect.ismethod(value)):
        return ""
    parameters = [
        x.replace(annotation=x.empty, default=x.empty if x.default is x.empty else ...)
        for x in inspect.signature(value).parameters.values()
    ]
    return str(inspect.Signature(parameters)).replace("Ellipsis", "...")


if __name__ == "__main__":
    for name, value in sorted(everything().items()):
        print(name + signature(value))
