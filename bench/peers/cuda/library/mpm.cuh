// examples/src/mpm.rs line by line, with the library's SVD. With VECTORS, four atomic adds are Hopper's one.

namespace mpm {

using ::operator*;
using ::operator+;

constexpr float SHEAR_MODULUS = 60, BULK_MODULUS = 60;
constexpr int WALL = 3;

struct Mat3 { float3 x, y, z; };
INLINE float3 operator*(Mat3 m, float3 v) { return m.x * v.x + m.y * v.y + m.z * v.z; }
INLINE Mat3 operator*(Mat3 a, Mat3 b) { return {a * b.x, a * b.y, a * b.z}; }
INLINE Mat3 operator*(float s, Mat3 m) { return {s * m.x, s * m.y, s * m.z}; }
INLINE Mat3 operator+(Mat3 a, Mat3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
INLINE Mat3 transpose(Mat3 m) { return {{m.x.x, m.y.x, m.z.x}, {m.x.y, m.y.y, m.z.y}, {m.x.z, m.y.z, m.z.z}}; }
INLINE Mat3 scaled(Mat3 m, float3 s) { return {m.x * s.x, m.y * s.y, m.z * s.z}; }
INLINE Mat3 identity() { return {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}; }
INLINE float3 cross(float3 a, float3 b) { return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x}; }
INLINE float product(float3 a) { return a.x * a.y * a.z; }

struct Column { float3 v, image; };

INLINE bool orthogonalise(Column& a, Column& b) {
    float first = dot(a.image, a.image), off = dot(a.image, b.image), second = dot(b.image, b.image);
    if (!(off * off > 1e-13f * first * second + 1e-32f)) return false;
    float gap = first - second, twice = 2 * off, side = fabsf(gap) + sqrtf(gap * gap + twice * twice);
    float inverse = 1 / sqrtf(side * side + twice * twice), c = side * inverse, s = (gap < 0 ? -twice : twice) * inverse;
    Column old = a;
    a = {c * old.v + s * b.v, c * old.image + s * b.image};
    b = {c * b.v - s * old.v, c * b.image - s * old.image};
    return true;
}

INLINE void order(Column& a, Column& b) {
    if (dot(a.image, a.image) >= dot(b.image, b.image)) return;
    Column old = a;
    a = b;
    b = {-1.0f * old.v, -1.0f * old.image};
}

// Without the library's care for huge, tiny and singular matrices.
INLINE void svd(Mat3 m, Mat3& u, float3& sigma, Mat3& v) {
    Column a = {{1, 0, 0}, m.x}, b = {{0, 1, 0}, m.y}, c = {{0, 0, 1}, m.z};
    for (int sweep = 0; sweep < 8; sweep++) {
        bool has_turned = orthogonalise(a, b);
        has_turned |= orthogonalise(a, c);
        has_turned |= orthogonalise(b, c);
        if (!has_turned) break;
    }
    order(a, b), order(a, c), order(b, c);
    float3 x = normalize(a.image), y = normalize(b.image - x * dot(b.image, x)), z = cross(x, y);
    u = {x, y, z}, sigma = {dot(x, a.image), dot(y, b.image), dot(z, c.image)}, v = {a.v, b.v, c.v};
}

enum Material { WATER, JELLY, SNOW };
struct Particle { float3 position, velocity; Mat3 affine, deformation; float packing; Material material; };

INLINE Mat3 deform(Particle& p, Mat3 change) {
    Mat3 u, v;
    float3 sigma;
    svd(change * p.deformation, u, sigma, v);
    float hardness = p.material == JELLY ? 0.3f : 1.0f;
    if (p.material == WATER) {
        sigma.x = sigma.y = sigma.z = cbrtf(clamp(product(sigma), 0.1f, 1.0f));
    } else if (p.material == SNOW) {
        float3 elastic = {clamp(sigma.x, 0.975f, 1.0045f), clamp(sigma.y, 0.975f, 1.0045f), clamp(sigma.z, 0.975f, 1.0045f)};
        p.packing *= product(sigma) / product(elastic);
        sigma = elastic;
        hardness = clamp(expf(10 * (1 - p.packing)), 0.1f, 3.0f);
    }
    p.deformation = scaled(u, sigma) * transpose(v);
    float volume = product(sigma);
    float3 principal = 2 * SHEAR_MODULUS * (sigma - 1.0f) * sigma + BULK_MODULUS * volume * (volume - 1);
    return scaled(u, hardness * principal) * transpose(u);
}

template <class Visit> INLINE void stencil(float3 position, int size, Visit visit) {
    float3 place = position * (float)size;
    float3 first = {floorf(place.x - 0.5f), floorf(place.y - 0.5f), floorf(place.z - 0.5f)}, t = place - first;
    float3 weights[3] = {0.5f * (1.5f - t) * (1.5f - t), 0.75f - (t - 1.0f) * (t - 1.0f), 0.5f * (t - 0.5f) * (t - 0.5f)};
    float spacing = 1.0f / size;
#pragma unroll
    for (int node = 0; node < 27; node++) {
        int x = node % 3, y = node / 3 % 3, z = node / 9;
        int index = (((int)first.z + z) * size + (int)first.y + y) * size + (int)first.x + x;
        visit(index, (make_float3(x, y, z) - t) * spacing, weights[x].x * weights[y].y * weights[z].z);
    }
}

template <bool VECTORS> __global__ void to_grid(const Particle* __restrict__ particles, int count, float4* grid, int size) {
    if (ID(x) >= count) return;
    Particle p = particles[ID(x)];
    stencil(p.position, size, [&](int index, float3 offset, float weight) {
        float3 momentum = weight * (p.velocity + p.affine * offset);
        float4* node = &grid[index];
#if __CUDA_ARCH__ >= 900
        if (VECTORS) return (void)atomicAdd(node, {momentum.x, momentum.y, momentum.z, weight});
#endif
        atomicAdd(&node->x, momentum.x), atomicAdd(&node->y, momentum.y), atomicAdd(&node->z, momentum.z);
        atomicAdd(&node->w, weight);
    });
}

__global__ void move_grid(float4* grid, int size, float dt) {
    int id = ID(x);
    if (id >= size * size * size) return;
    float4 node = grid[id];
    if (!(node.w > 0)) return;
    float3 velocity = xyz(node) / node.w + float3{0, dt * GRAVITY, 0};
    auto slide = [&](int at, float speed) { return (at < WALL && speed < 0) || (at + WALL >= size && speed > 0) ? 0 : speed; };
    grid[id] = {slide(id % size, velocity.x), slide(id / size % size, velocity.y), slide(id / size / size, velocity.z), node.w};
}

__global__ void from_grid(Particle* __restrict__ particles, int count, const float4* __restrict__ grid, int size, float dt) {
    if (ID(x) >= count) return;
    Particle p = particles[ID(x)];
    float3 velocity = {};
    Mat3 moments = {};
    stencil(p.position, size, [&](int index, float3 offset, float weight) {
        float3 share = weight * xyz(grid[index]);
        velocity = velocity + share;
        moments = moments + Mat3{share * offset.x, share * offset.y, share * offset.z};
    });
    float stiffness = 4.0f * size * size;
    Mat3 stress = deform(p, identity() + dt * stiffness * moments);
    p.affine = stiffness * (moments + -dt * stress);
    p.velocity = velocity;
    p.position = p.position + dt * velocity;
    particles[ID(x)] = p;
}

template <bool VECTORS> void run(float dt, int size) {
    auto start = read_start<Particle>();
    int count = start.size(), nodes = size * size * size;
    Particle* particles = allocate<Particle>(count);
    float4* grid = allocate<float4>(nodes);
    measure(start, particles, [&](cudaStream_t stream) {
        cudaMemsetAsync(grid, 0, nodes * sizeof(float4), stream);
        to_grid<VECTORS><<<groups(count), THREADS, 0, stream>>>(particles, count, grid, size);
        move_grid<<<groups(nodes), THREADS, 0, stream>>>(grid, size, dt);
        from_grid<<<groups(count), THREADS, 0, stream>>>(particles, count, grid, size, dt);
    });
}

}  // namespace mpm
