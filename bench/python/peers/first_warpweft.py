import time

import numpy as np

a, c = np.ones(1024, np.float32), np.zeros(1024, np.float32)
start = time.perf_counter()

import warpweft

SOURCE = """
kernel void add(device const float* a, device const float* b, device float* c, uint id [[thread_position_in_grid]]) {
    c[id] = a[id] + b[id];
}"""
warpweft.compile(SOURCE, "metal")["add"](len(c), a=a, b=a, c=c)
assert c[-1] == 2
print(time.perf_counter() - start)
