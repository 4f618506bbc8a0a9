import time

import numpy as np

a, c = np.ones(1024, np.float32), np.zeros(1024, np.float32)
start = time.perf_counter()

import numba


@numba.njit
def add(a, b, c):
    for i in range(len(c)):
        c[i] = a[i] + b[i]


add(a, a, c)
assert c[-1] == 2
print(time.perf_counter() - start)
