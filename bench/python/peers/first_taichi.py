import time

import numpy as np

a, c = np.ones(1024, np.float32), np.zeros(1024, np.float32)
start = time.perf_counter()

import taichi as ti

ti.init(arch=ti.cpu)


@ti.kernel
def add(a: ti.types.ndarray(), b: ti.types.ndarray(), c: ti.types.ndarray()):
    for i in c:
        c[i] = a[i] + b[i]


add(a, a, c)
assert c[-1] == 2
print(time.perf_counter() - start)
