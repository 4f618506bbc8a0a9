import triton
import triton.language as tl


@triton.jit
def add(a, b, c):
    ids = tl.arange(0, 256)
    tl.store(c + ids, tl.load(a + ids) + tl.load(b + ids))
