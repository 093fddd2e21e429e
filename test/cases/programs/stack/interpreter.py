"""For any CPython from 3.6: posts receives through binding.c, each with its line as the tag, and
hangs. It prints the interpreter's own account of each thread's stack first."""

import ctypes
import json
import sys
import threading

binding = ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
stacks = []
described = threading.Semaphore(0)


def line():
    return sys._getframe(1).f_lineno


def describe():
    frame, stack = sys._getframe(1), []
    while frame:
        stack.append([frame.f_code.co_name, frame.f_code.co_filename, frame.f_lineno])
        frame = frame.f_back
    stacks.append(stack)
    described.release()
    if threading.current_thread() is threading.main_thread():
        print(json.dumps(stacks), flush=True)


def rêve_λ(lock):
    binding.binding_post(line())
    describe() or lock.acquire()


def rounds():
    for _ in range(20):
        binding.binding_post(line())
        yield


class Solver:
    def __init__(self):
        sorted([1], key=self.hang)

    def hang(self, _):
        describe() or binding.binding_hang()


binding.binding_init()
list(rounds())
for gap in (3, 200, 5000):
    exec(compile("\n" * gap + "binding.binding_post(line())", "<made>", "exec"))
held = threading.Lock()
held.acquire()
threading.Thread(target=rêve_λ, args=(held,), daemon=True).start()
described.acquire()
Solver()
