import time

import numpy as np

a, c = np.ones(1024, np.float32), np.zeros(1024, np.float32)
start = time.perf_counter()

import warp as wp


@wp.kernel
def add(a: wp.array(dtype=float), b: wp.array(dtype=float), c: wp.array(dtype=float)):
    i = wp.tid()
    c[i] = a[i] + b[i]


wp.launch(add, len(c), inputs=[a, a, c], device="cpu")
assert c[-1] == 2
print(time.perf_counter() - start)
