kernel void add(device const float* a, device const float* b, device float* c, uint id [[thread_position_in_grid]]) {
    c[id] = a[id] + b[id];
}

kernel void gather(device const float* a, device const int* indices, device float* c,
                   uint id [[thread_position_in_grid]]) {
    c[id] = a[indices[id]];
}

kernel void brighten(device uchar* pixels, uint id [[thread_position_in_grid]]) {
    pixels[id] = pixels[id] / 2 + 100;
}
