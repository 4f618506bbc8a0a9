KERNEL port(const float* before, float* after, uint side, float relaxation) {
    const int EAST[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
    const int NORTH[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
    const float WEIGHTS[9] = {4.0f / 9, 1.0f / 9, 1.0f / 9, 1.0f / 9, 1.0f / 9, 1.0f / 36, 1.0f / 36, 1.0f / 36, 1.0f / 36};
    uint column = ID(x), row = ID(y);
    int size = side;
    float flows[9];
    float density = 0.0f;
    float2 momentum = {};
    for (int k = 0; k < 9; k++) {
        int x = ((int)column - EAST[k] + size) % size;
        int y = ((int)row - NORTH[k] + size) % size;
        flows[k] = before[(k * size + y) * size + x];
        density += flows[k];
        momentum = {momentum.x + EAST[k] * flows[k], momentum.y + NORTH[k] * flows[k]};
    }
    float2 velocity = {momentum.x / density, momentum.y / density};
    for (int k = 0; k < 9; k++) {
        float along = velocity.x * EAST[k] + velocity.y * NORTH[k];
        float squared = velocity.x * velocity.x + velocity.y * velocity.y;
        float shape = 1.0f + 3.0f * along + 4.5f * along * along - 1.5f * squared;
        uint place = (k * side + row) * side + column;
        after[place] = flows[k] + relaxation * (WEIGHTS[k] * density * shape - flows[k]);
    }
}
