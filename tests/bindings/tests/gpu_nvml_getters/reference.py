"""Answers calls with nvidia-ml-py. Each argument is `FUNCTION|CALL|FIELDS`, and gets one line.

FUNCTION is a wrapper's name, CALL is its arguments or a whole expression, and FIELDS picks from structs.
"""

import ctypes
import sys
import warnings

warnings.simplefilter("ignore")
import pynvml


def number(value):
    """Some come as a ctypes integer, and some fields of one byte as a character."""
    if isinstance(value, (bytes, str)):
        value = ord(value) if value else 0
    return str(int(getattr(value, "value", value)))


def values(value, fields):
    if isinstance(value, (list, tuple, ctypes.Array)):
        return [each for element in value for each in values(element, fields)]
    if fields:
        return [number(getattr(value, field)) for field in fields]
    if isinstance(value, bytes):
        return [value.decode()]
    return [value if isinstance(value, str) else number(value)]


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
