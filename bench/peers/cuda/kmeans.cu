KERNEL port(const float* Points, const float* Centroids, uint* Labels, uint PointCount, uint ClusterCount,
            uint Dimensions) {
    uint id = ID(x);
    if (id >= PointCount) return;
    float best = 1e30f;
    uint label = 0;
    for (uint c = 0; c < ClusterCount; c++) {
        float squared = 0;
        for (uint d = 0; d < Dimensions; d++) {
            float gap = Points[id * Dimensions + d] - Centroids[c * Dimensions + d];
            squared += gap * gap;
        }
        if (squared < best) {
            best = squared;
            label = c;
        }
    }
    Labels[id] = label;
}
