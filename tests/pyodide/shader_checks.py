"""Collects every shader that the package compiles, to check what this GPU would let pass."""

import re

from pyodide.code import run_js

from bridge.array.wgsl.user_code import without_comments

# Libraries' shaders come through the same method, but ours all start from one of these uniforms.
_OURS = re.compile(r"var<uniform> (p|bridge_parameters): ")

collect = run_js("""() => {
    const seen = new Set(), prototype = globalThis.GPUDevice?.prototype ?? {};
    const original = prototype.createShaderModule;
    prototype.createShaderModule = function (descriptor) {
        seen.add(descriptor.code);
        return original.call(this, descriptor);
    };
    return () => { prototype.createShaderModule = original; return [...seen]; };
}""")

_first_error = run_js("""async (device, code) => {
    device.pushErrorScope("validation");
    const module = device.createShaderModule({code});
    await device.popErrorScope();
    const error = (await module.getCompilationInfo()).messages.find((x) => x.type === "error");
    return error ? `${error.message}\\n${code.split("\\n")[error.lineNum - 1]}` : "";
}""")


def ours_among(sources):
    return [source for source in sources if _OURS.search(source)]


async def bitwise_bools(device, source):
    """The compiler's complaint if the shader applies `&` or `|` to bools, or else "".

    Safari and Firefox pass those on to Metal, where the result is an int that may not initialise a
    bool. `~~` changes no integer and takes no bool, so the compiler's own type check finds them.
    """
    strict = without_comments(source)
    strict = re.sub(r"([&|]=)([^;]*);", r"\1 ~~(\2);", strict)
    strict = re.sub(r"([\w)\]]\s*[&|])(?![&|=])", r"\1 ~~", strict)
    complaint = await _first_error(device, strict)
    # Some tests compile broken shaders on purpose.
    return complaint if complaint and not await _first_error(device, source) else ""
