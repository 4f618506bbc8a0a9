// Copies the items of a strided array side by side. `T` is an unsigned integer that divides every stride.

struct Axis {
    long stride;
    uint length;
};

// The axes go from the fastest to the slowest.
kernel void gather(device const T* from, device T* to, constant Axis* axes, constant uint& rank, constant long& first,
                   uint id [[thread_position_in_grid]]) {
    long index = first;
    uint rest = id;
    for (uint axis = 0; axis < rank; axis++) {
        index += long(rest % axes[axis].length) * axes[axis].stride;
        rest /= axes[axis].length;
    }
    to[id] = from[index];
}
