// As little work as a kernel can do, to time the launch itself.
KERNEL port(float* value) { *value *= *value; }
