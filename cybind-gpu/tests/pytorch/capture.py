"""Captures a graph with PyTorch around each case of the library that is named on the command line."""

import ctypes
import sys

import torch

counter = torch.zeros(4, device="cuda")
counter.add_(0)
graph = capture = None


@ctypes.CFUNCTYPE(None)
def begin():
    global graph, capture
    counter.zero_()
    graph = torch.cuda.CUDAGraph()
    capture = torch.cuda.graph(graph)
    capture.__enter__()
    counter.add_(1)


@ctypes.CFUNCTYPE(ctypes.c_bool)
def end():
    try:
        counter.add_(10)
        capture.__exit__(None, None, None)
        graph.replay()
        graph.replay()
        return counter.tolist() == [22] * 4
    except RuntimeError as error:
        print(error, file=sys.stderr)
        return False


passed = ctypes.CDLL(sys.argv[1]).run_cases(begin, end)
print(f"{passed} captures are whole, with PyTorch {torch.__version__}")
