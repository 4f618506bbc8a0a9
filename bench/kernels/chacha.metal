// Encrypts in place with ChaCha20, with a thread for each block of 64 bytes.
#include <metal_stdlib>
using namespace metal;

static void quarter_round(thread uint *x, int a, int b, int c, int d) {
    x[a] += x[b]; x[d] = rotate(x[d] ^ x[a], 16u);
    x[c] += x[d]; x[b] = rotate(x[b] ^ x[c], 12u);
    x[a] += x[b]; x[d] = rotate(x[d] ^ x[a], 8u);
    x[c] += x[d]; x[b] = rotate(x[b] ^ x[c], 7u);
}

kernel void encrypt(constant uint *key [[buffer(0)]], constant uint *nonce [[buffer(1)]],
                    device uint *text [[buffer(2)]], constant uint &blocks [[buffer(3)]],
                    uint id [[thread_position_in_grid]]) {
    if (id >= blocks) return;
    uint state[16] = {0x61707865, 0x3320646e, 0x79622d32, 0x6b206574};
    for (int i = 0; i < 8; i++) state[4 + i] = key[i];
    state[12] = id;
    for (int i = 0; i < 3; i++) state[13 + i] = nonce[i];
    uint x[16];
    for (int i = 0; i < 16; i++) x[i] = state[i];
    for (int pass = 0; pass < 10; pass++) {
        for (int i = 0; i < 4; i++) quarter_round(x, i, 4 + i, 8 + i, 12 + i);
        for (int i = 0; i < 4; i++) quarter_round(x, i, 4 + (i + 1) % 4, 8 + (i + 2) % 4, 12 + (i + 3) % 4);
    }
    for (int i = 0; i < 16; i++) text[id * 16 + i] ^= x[i] + state[i];
}
