"""Answers calls with nvidia-ml-py. Each argument is `FUNCTION|CALL|FIELDS`, and gets one line.

FUNCTION is a wrapper's name, CALL is its arguments or a whole expression, and FIELDS picks from structs.
"""

import ctypes
import sys
import warnings

warnings.simplefilter("ignore")
import pynvml


def values(value, fields):
    if isinstance(value, (list, tuple, ctypes.Array)):
        return [each for element in value for each in values(element, fields)]
    if fields:
        return [each for field in fields for each in values(getattr(value, field), [])]
    if isinstance(value, bytes):
        return [value.decode()]
    if value is None:  # How it reports NVML_VALUE_NOT_AVAILABLE.
        return [str(2**64 - 1)]
    return [value if isinstance(value, str) else str(int(value))]


def filled(function, struct):
    function(gpu, ctypes.byref(struct))
    return struct


pynvml.nvmlInit()
gpu = pynvml.nvmlDeviceGetHandleByIndex(0)
scope = {**vars(pynvml), "gpu": gpu, "filled": filled}
functions = {name.lower(): name for name in scope if name.startswith("nvml") and callable(scope[name])}

for request in sys.argv[1:]:
    wrapper, call, fields = request.split("|")
    try:
        if call.startswith("("):
            call = functions["nvml" + wrapper.replace("_", "")] + call
        print("\t".join(["values", *values(eval(call, scope), fields.split())]))
    except pynvml.NVMLError as error:
        print(f"error\t{error.value}")
    except Exception as error:  # This version of nvidia-ml-py lacks the function, or spells it otherwise.
        print(f"unknown\t{error!r}")
