// The suite, ported line by line. A barrier becomes the end of a `foreach`, what is the same for a gang is
// marked `uniform`, and nothing is bounds-checked.

#include "prelude.isph"

PORT(square_1) {
    RESOURCE(float, input, 0);
    RESOURCE(float, output, 1);
    EACH_THREAD(i) { output[i] = input[i] * input[i]; }
}

PORT(square_64) {
    RESOURCE(float, data, 0);
    EACH_THREAD(i) { data[i] *= data[i]; }
}

// As flat floats, which is how anyone would write it.
PORT(add) {
    RESOURCE(float, left, 0);
    RESOURCE(float, right, 1);
    RESOURCE(float, sums, 2);
    foreach (i = 1024 * first ... 4 * min(256 * end, call->threads[0])) { sums[i] = left[i] + right[i]; }
}

// The second layer of the grid only repeats the first, and is left out.
PORT(distance) {
    RESOURCE(float, points, 0);
    RESOURCE(word, result, 1);
    uniform int width = INTEGER(0), height = INTEGER(1);
    float2 middle = vec2(width / 2, height / 2);
    for (uniform int y = first; y < min(end, height); y++) {
        foreach (x = 0 ... width) {
            int place = y * width + x;
            float grey = length(vec2(points[2 * place], points[2 * place + 1]) - middle) / length(middle);
            result[place] = encode(vec4(grey, grey, grey, 1.0f));
        }
    }
}

PORT(copy) {
    RESOURCE(word, source, 0);
    RESOURCE(word, target, 1);
    uniform int side = INTEGER(0);
    EACH_PIXEL(x, y) { target[y * side + x] = encode(decode(source[y * side + x])); }
}

struct Particle { float position[3], velocity[3], life; };

PORT(particles) {
    RESOURCE(Particle, swarm, 0);
    uniform float step = FLOAT(0);
    EACH_THREAD(i) {
        Particle particle = swarm[i];
        particle.velocity[1] -= 9.81f * step;
        for (uniform int k = 0; k < 3; k++) particle.position[k] += particle.velocity[k] * step;
        if (particle.position[1] < 0.0f) {
            particle.position[1] = -particle.position[1];
            particle.velocity[1] *= -0.8f;
        }
        for (uniform int k = 0; k < 3; k++) particle.velocity[k] *= 0.999f;
        particle.life -= step;
        swarm[i] = particle;
    }
}

PORT(mandelbrot) {
    RESOURCE(word, image, 0);
    uniform int side = INTEGER(0), limit = INTEGER(1);
    EACH_PIXEL(column, row) {
        float real = (float)column / side * 3.0f - 2.0f, imaginary = (float)row / side * 3.0f - 1.5f;
        float x = 0.0f, y = 0.0f;
        int steps = 0;
        while (and(steps < limit, x * x + y * y <= 4.0f)) {
            float next = x * x - y * y + real, product = 2.0f * x * y + imaginary;
            // Lanes that have left never read these again, so they need no blend.
            unmasked {
                x = next;
                y = product;
            }
            steps++;
        }
        float level = (float)steps / limit;
        image[row * side + column] = encode(vec4(level, level * level, 1.0f - level, 1.0f));
    }
}

static inline float draw(word &state) {
    state = state * 747796405u + 2891336453u;
    word mixed = (state ^ (state >> 15)) * 277803737u;
    return (int)(mixed >> 8) / 16777216.0f;
}

static inline float scene(float3 p) {
    float ball = length(p - vec3(-0.8f, 0.0f, 0.0f)) - 0.7f;
    float3 q = vec3(abs(p.x - 0.9f), abs(p.y + 0.2f), abs(p.z)) - 0.4f;
    float box = length(vec3(max(q.x, 0.0f), max(q.y, 0.0f), max(q.z, 0.0f))) - 0.1f;
    return min(min(ball, box), p.y + 0.7f);
}

static inline float3 normal_at(float3 p) {
    float3 around = vec3(scene(p + vec3(0.001f, 0.0f, 0.0f)), scene(p + vec3(0.0f, 0.001f, 0.0f)),
                         scene(p + vec3(0.0f, 0.0f, 0.001f)));
    return normalize(around - scene(p));
}

static inline float march(float3 origin, float3 direction) {
    float travelled = 0.0f;
    for (uniform int step = 0; step < 96; step++) {
        float clearance = scene(origin + direction * travelled);
        if (or(clearance < 0.001f, travelled > 20.0f)) break;
        travelled += clearance;
    }
    return travelled;
}

static inline float3 trace(float3 origin, float3 direction, word &state) {
    float3 carried = vec3(1.0f, 1.0f, 1.0f);
    for (uniform int bounce = 0; bounce < 4; bounce++) {
        float travelled = march(origin, direction);
        if (travelled > 20.0f) return carried * vec3(0.7f, 0.8f, 1.0f) * (0.75f + 0.25f * direction.y);
        float3 hit = origin + direction * travelled;
        float3 normal = normal_at(hit);
        float height = 2.0f * draw(state) - 1.0f, angle = 6.2831855f * draw(state);
        float radius = sqrt(1.0f - height * height);
        direction = normalize(normal * 1.001f + vec3(radius * cos(angle), radius * sin(angle), height));
        origin = hit + normal * 0.01f;
        carried = carried * vec3(0.8f, 0.7f, 0.6f);
    }
    return vec3(0.0f, 0.0f, 0.0f);
}

PORT(path_tracer) {
    RESOURCE(word, image, 0);
    uniform int side = INTEGER(0), samples = INTEGER(1);
    EACH_PIXEL(column, row) {
        word state = (word)(row * side + column) * 2654435761u;
        float3 sum = vec3(0.0f, 0.0f, 0.0f);
        for (uniform int sample = 0; sample < samples; sample++) {
            float x = (column + draw(state)) / side - 0.5f, y = 0.4f - (row + draw(state)) / side;
            sum = sum + trace(vec3(0.0f, 0.5f, 4.0f), normalize(vec3(x, y, -1.0f)), state);
        }
        float3 mean = sum * (1.0f / samples);
        image[row * side + column] = encode(vec4(mean.x, mean.y, mean.z, 1.0f));
    }
}

PORT(histogram) {
    RESOURCE(float, values, 0);
    RESOURCE(word, bins, 1);
    for (uniform int group = first; group < end; group++) {
        uniform word local[256];
        foreach (index = 0 ... 256) { local[index] = 0; }
        foreach (index = 0 ... 256) {
            int bin = clamp((int)(values[256 * group + index] * 256), 0, 255);
            foreach_active (lane) { local[extract(bin, lane)]++; }
        }
        for (uniform int index = 0; index < 256; index++) {
            if (local[index] > 0) atomic_add_global(&bins[index], local[index]);
        }
    }
}

PORT(reduction) {
    RESOURCE(float, values, 0);
    RESOURCE(float, sums, 1);
    for (uniform int group = first; group < end; group++) {
        uniform float partial[256];
        foreach (index = 0 ... 256) { partial[index] = values[256 * group + index]; }
        for (uniform int stride = 128; stride > 0; stride >>= 1) {
            foreach (index = 0 ... stride) { partial[index] += partial[index + stride]; }
        }
        sums[group] = partial[0];
    }
}

// A piece that starts a row of tiles does that whole row.
PORT(matmul) {
    RESOURCE(float, left, 0);
    RESOURCE(float, right, 1);
    RESOURCE(float, product, 2);
    uniform int side = INTEGER(0);
    for (uniform int top = (first + 15) & ~15; top < end; top += 16) {
        for (uniform int edge = 0; edge < side; edge += 16) {
            uniform float left_tile[16][16], right_tile[16][16], sums[16][16];
            for (uniform int y = 0; y < 16; y++) foreach (x = 0 ... 16) { sums[y][x] = 0.0f; }
            for (uniform int start = 0; start < side; start += 16) {
                for (uniform int y = 0; y < 16; y++) foreach (x = 0 ... 16) {
                    left_tile[y][x] = left[(top + y) * side + start + x];
                    right_tile[y][x] = right[(start + y) * side + edge + x];
                }
                for (uniform int y = 0; y < 16; y++) foreach (x = 0 ... 16) {
                    float sum = sums[y][x];
                    for (uniform int k = 0; k < 16; k++) sum += left_tile[y][k] * right_tile[k][x];
                    sums[y][x] = sum;
                }
            }
            for (uniform int y = 0; y < 16; y++) foreach (x = 0 ... 16) {
                product[(top + y) * side + edge + x] = sums[y][x];
            }
        }
    }
}

static inline float2 fold(float2 p, float2 normal) {
    return p - normal * (2.0f * min(normal.x * p.x + normal.y * p.y, 0.0f));
}

static inline float to_edge(float2 p, uniform float from, uniform float to, uniform float radius) {
    float2 offset = p - vec2(clamp(p.x, from, to), radius);
    return length(offset) * floatbits(signbits(offset.y) | intbits(1.0f));
}

PORT(hexagon) {
    RESOURCE(word, image, 0);
    uniform int side = INTEGER(0);
    uniform float blend = abs(sin(FLOAT(1)));
    EACH_PIXEL(column, row) {
        float2 p = vec2(abs((2.0f * column - side) / side), abs((2.0f * row - side) / side));
        float six = to_edge(fold(p, vec2(-0.8660254f, 0.5f)), -0.57735026f * 0.3f, 0.57735026f * 0.3f, 0.3f);
        float2 folded = fold(fold(p, vec2(-0.5f, 0.8660254f)), vec2(0.8660254f, -0.5f));
        float star = to_edge(folded, 0.57735026f * 0.5f, 1.7320508f * 0.5f, 0.5f);
        float d = star * blend + six * (1.0f - blend);

        float3 colour = vec3(select(d > 0, 0.9f, 0.65f), select(d > 0, 0.6f, 0.85f),
                             select(d > 0, 0.3f, 1.0f));
        colour = colour * (1.0f - exp(-6.0f * abs(d))) * (0.8f + 0.2f * cos(140.0f * d));
        float t = clamp(abs(d) / 0.015f, 0.0f, 1.0f);
        float outline = 1.0f - t * t * (3.0f - 2.0f * t);
        colour = colour + (1.0f - colour) * outline;
        image[row * side + column] = encode(vec4(colour.x, colour.y, colour.z, 1.0f));
    }
}

struct Body { float x, y, z, mass; };

PORT(nbody) {
    RESOURCE(Body, bodies, 0);
    RESOURCE(Body, accelerations, 1);
    uniform int count = INTEGER(0);
    EACH_THREAD(id) {
        float3 position = vec3(bodies[id].x, bodies[id].y, bodies[id].z), sum = vec3(0.0f, 0.0f, 0.0f);
        for (uniform int i = 0; i < count; i++) {
            uniform Body other = bodies[i];
            float3 offset = vec3(other.x, other.y, other.z) - position;
            float inverse = 1.0f / sqrt(dot(offset, offset) + 0.01f);
            sum = sum + offset * (other.mass * inverse * inverse * inverse);
        }
        Body acceleration = {sum.x / count, sum.y / count, sum.z / count, 0.0f};
        accelerations[id] = acceleration;
    }
}

PORT(blur) {
    RESOURCE(word, source, 0);
    RESOURCE(word, result, 1);
    static const uniform float weights[9] = {0.028, 0.066, 0.124, 0.18, 0.204, 0.18, 0.124, 0.066, 0.028};
    uniform int width = INTEGER(0), height = INTEGER(1);
    EACH_PIXEL(column, row) {
        float4 sum = vec4(0.0f, 0.0f, 0.0f, 0.0f);
        for (uniform int y = -4; y <= 4; y++) {
            uniform word *uniform line = source + clamp(row + y, 0, height - 1) * width;
            for (uniform int x = -4; x <= 4; x++) {
                sum = sum + decode(line[clamp(column + x, 0, width - 1)]) * (weights[x + 4] * weights[y + 4]);
            }
        }
        result[row * width + column] = encode(sum);
    }
}

PORT(resample) {
    RESOURCE(word, source, 0);
    RESOURCE(word, target, 1);
    uniform int side = INTEGER(0), source_side = INTEGER(1);
    EACH_PIXEL(column, row) {
        Taps x = taps((column + 0.5f) / side, source_side), y = taps((row + 0.5f) / side, source_side);
        target[row * side + column] = encode(bilinear(source, 0, source_side, x, y));
    }
}

PORT(advect) {
    RESOURCE(word, field, 0);
    RESOURCE(word, result, 1);
    uniform int side = INTEGER(0);
    uniform int area = side * side;
    uniform float step = FLOAT(1);
    EACH_PIXEL(column, line) {
        float4 drift = (decode(field[line * side + column]) - 0.5f) * step;
        Taps x = taps((column + 0.5f - drift.x) / side, side);
        Taps y = taps((line % side + 0.5f - drift.y) / side, side);
        Taps z = taps((line / side + 0.5f - drift.z) / side, side);
        float4 near = bilinear(field, z.low * area, side, x, y);
        float4 far = bilinear(field, z.high * area, side, x, y);
        result[line * side + column] = encode(mix(near, far, z.weight));
    }
}

PORT(stencil) {
    RESOURCE(float, heat, 0);
    RESOURCE(float, next, 1);
    uniform int side = INTEGER(0);
    for (uniform int line = first; line < end; line++) {
        uniform int y = line % side, z = line / side;
        uniform bool is_inner = y > 0 && z > 0 && y < side - 1 && z < side - 1;
        foreach (x = 0 ... side) {
            int i = line * side + x;
            float value = heat[i];
            if (is_inner && and(x > 0, x < side - 1)) {
                float around = heat[i - 1] + heat[i + 1] + heat[i - side] + heat[i + side]
                             + heat[i - side * side] + heat[i + side * side];
                value += 0.1f * (around - 6.0f * value);
            }
            next[i] = value;
        }
    }
}
