"""Checks WGSL with naga, Firefox's compiler, for what Chromium's would let pass."""

import functools
import os
import re
from unittest import mock

from bridge.array.wgsl.user_code import without_comments
from tools import browsers


@functools.cache
def _device():
    import wgpu

    with mock.patch.dict(os.environ, browsers.swiftshader_settings()):
        return wgpu.gpu.request_adapter_sync().request_device_sync()


def complaint_about(source):
    """What naga finds wrong with the shader, or "". That includes `&` and `|` of bools.

    Safari and Firefox pass those on to Metal, where the result is an int that may not initialise a
    bool. `~~` changes no integer and takes no bool, so the compiler's own type check finds them.
    """
    import wgpu

    strict = without_comments(source)
    if re.match(r"\s*enable\b", strict):
        # Only users' own kernels ask for extensions, and naga lacks some.
        return ""
    strict = re.sub(r"([&|]=)([^;]*);", r"\1 ~~(\2);", strict)
    strict = re.sub(r"([\w)\]]\s*[&|])(?![&|=])", r"\1 ~~", strict)
    try:
        _device().create_shader_module(code=strict)
    except wgpu.GPUValidationError as error:
        return str(error)
    return ""
