//! A path tracer with a bounding volume hierarchy, for three spheres of triangles on a floor.

use std::f32::consts::TAU;

use warpweft::glam::Vec3A;
use warpweft::prelude::*;

use super::Program;

const SIDE: u32 = 256;
const SAMPLES: u32 = 8;

#[derive(Clone, Copy, GpuStruct)]
struct Ray {
    origin: Vec3,
    dir: Vec3,
}

#[derive(Clone, Copy, GpuStruct)]
struct Aabb {
    min: Vec3A,
    max: Vec3A,
}

#[derive(Clone, Copy, GpuStruct)]
enum Kind {
    Leaf { first: u32, count: u32 },
    Inner { left: u32, right: u32 },
}

#[derive(Clone, Copy, GpuStruct)]
struct Node {
    bounds: Aabb,
    kind: Kind,
}

#[derive(Clone, Copy, GpuStruct)]
enum Material {
    Diffuse(Vec3),
    Mirror,
    Light(Vec3),
}

#[derive(Clone, Copy, GpuStruct)]
struct Triangle {
    indices: [u32; 3],
    material: Material,
}

#[derive(Clone, Copy, GpuStruct)]
struct Hit {
    t: f32,
    normal: Vec3,
    material: Material,
}

#[derive(Clone, Copy, GpuStruct)]
struct Camera {
    to_world: Mat4,
    fov: f32,
}

#[derive(GpuStruct)]
struct Mesh<'a> {
    nodes: &'a [Node],
    triangles: &'a [Triangle],
    vertices: &'a [Vec3],
}

#[derive(GpuStruct)]
struct Pcg(u64);

#[callable]
impl Pcg {
    const MUL: u64 = 6364136223846793005;
    fn new(seed: u64) -> Self {
        let mut r = Self(seed.wrapping_mul(Self::MUL) ^ 0x853c49e6748fea9b);
        r.next_u32();
        r
    }
    fn next_u32(&mut self) -> u32 {
        let old = self.0;
        self.0 = old.wrapping_mul(Self::MUL).wrapping_add(1442695040888963407);
        ((((old >> 18) ^ old) >> 27) as u32).rotate_right((old >> 59) as u32)
    }
    fn next(&mut self) -> f32 {
        (self.next_u32() >> 8) as f32 / (1 << 24) as f32
    }
    fn cosine(&mut self, n: Vec3) -> Vec3 {
        let (u, v) = n.any_orthonormal_pair();
        let (s, c) = (TAU * self.next()).sin_cos();
        let r = self.next();
        (u * c + v * s) * r.sqrt() + n * (1.0 - r).sqrt()
    }
}

#[callable]
impl Aabb {
    fn hit(&self, ray: &Ray, t_max: f32) -> bool {
        let (o, inv) = (Vec3A::from(ray.origin), Vec3A::from(ray.dir.recip()));
        let (a, b) = ((self.min - o) * inv, (self.max - o) * inv);
        a.min(b).max_element().max(0.0) <= a.max(b).min_element().min(t_max)
    }
}

#[callable]
fn triangle(ray: &Ray, [a, b, c]: [Vec3; 3]) -> Option<(f32, Vec3)> {
    let (e1, e2) = (b - a, c - a);
    let p = ray.dir.cross(e2);
    let det = e1.dot(p);
    if det.abs() < f32::EPSILON * 1e-3 {
        return None;
    }
    let s = ray.origin - a;
    let u = s.dot(p) / det;
    if !(0.0..=1.0).contains(&u) {
        return None;
    }
    let q = s.cross(e1);
    let v = ray.dir.dot(q) / det;
    let t = e2.dot(q) / det;
    (v >= 0.0 && u + v <= 1.0 && t > 1e-4).then(|| (t, e1.cross(e2).normalize()))
}

#[callable]
impl Mesh<'_> {
    fn intersect(&self, ray: &Ray) -> Option<Hit> {
        let mut stack = [0u32; 32];
        let mut top = 1;
        let mut best: Option<Hit> = None;
        while top > 0 {
            top -= 1;
            let node = &self.nodes[stack[top] as usize];
            if !node.bounds.hit(ray, best.map_or(f32::INFINITY, |h| h.t)) {
                continue;
            }
            match node.kind {
                Kind::Inner { left, right } => {
                    stack[top] = left;
                    stack[top + 1] = right;
                    top += 2;
                }
                Kind::Leaf { first, count } => {
                    for tri in &self.triangles[first as usize..][..count as usize] {
                        if let Some((t, normal)) =
                            triangle(ray, tri.indices.map(|i| self.vertices[i as usize]))
                            && best.is_none_or(|h| t < h.t)
                        {
                            best = Some(Hit {
                                t,
                                normal,
                                material: tri.material,
                            });
                        }
                    }
                }
            }
        }
        best
    }
}

#[kernel]
fn render(
    id: UVec2,
    size: UVec2,
    camera: Camera,
    nodes: &[Node],
    triangles: &[Triangle],
    vertices: &[Vec3],
    samples: u32,
    out: &mut [Vec3],
) {
    let mesh = Mesh {
        nodes,
        triangles,
        vertices,
    };
    let pixel = id.y * size.x + id.x;
    let mut rng = Pcg::new(pixel.into());
    let mut sum = Vec3::ZERO;
    for _ in 0..samples {
        let uv = ((id.as_vec2() + vec2(rng.next(), rng.next())) / size.as_vec2() * 2.0 - 1.0)
            * (camera.fov.to_radians() / 2.0).tan();
        let mut ray = Ray {
            origin: camera.to_world.w_axis.truncate(),
            dir: camera.to_world.transform_vector3(uv.extend(-1.0)).normalize(),
        };
        let mut throughput = Vec3::ONE;
        for _ in 0..5 {
            let Some(hit) = mesh.intersect(&ray) else {
                sum += throughput * 0.3;
                break;
            };
            let n = hit.normal * -hit.normal.dot(ray.dir).signum();
            ray.origin += ray.dir * hit.t + n * 1e-4;
            ray.dir = match hit.material {
                Material::Light(e) => {
                    sum += throughput * e;
                    break;
                }
                Material::Mirror => ray.dir.reflect(n),
                Material::Diffuse(albedo) => {
                    throughput *= albedo;
                    rng.cosine(n)
                }
            };
        }
    }
    out[pixel as usize] = sum / samples as f32;
}

fn build(nodes: &mut Vec<Node>, tris: &mut [Triangle], first: usize, v: &[Vec3]) -> u32 {
    let (min, max) = tris
        .iter()
        .flat_map(|t| t.indices)
        .map(|i| v[i as usize])
        .fold((Vec3::MAX, Vec3::MIN), |(a, b), p| (a.min(p), b.max(p)));
    let me = nodes.len();
    nodes.push(Node {
        bounds: Aabb {
            min: (min - 1e-4).into(),
            max: (max + 1e-4).into(),
        },
        kind: Kind::Leaf {
            first: first as u32,
            count: tris.len() as u32,
        },
    });
    if tris.len() > 4 {
        let axis = (max - min).max_position();
        tris.sort_by(|a, b| v[a.indices[0] as usize][axis].total_cmp(&v[b.indices[0] as usize][axis]));
        let half = tris.len() / 2;
        let (l, r) = tris.split_at_mut(half);
        nodes[me].kind = Kind::Inner {
            left: build(nodes, l, first, v),
            right: build(nodes, r, first + half, v),
        };
    }
    me as u32
}

fn scene() -> (Vec<Vec3>, Vec<Triangle>) {
    const BANDS: u32 = 64;
    let mut vertices = vec![
        vec3(-6.0, -1.0, -6.0),
        vec3(6.0, -1.0, -6.0),
        vec3(0.0, -1.0, 9.0),
    ];
    let mut triangles = Vec::new();
    for (centre, material) in [
        (vec3(-1.1, 0.0, 0.0), Material::Diffuse(vec3(0.8, 0.3, 0.2))),
        (vec3(1.1, 0.0, 0.0), Material::Mirror),
        (vec3(0.0, 2.5, 1.0), Material::Light(Vec3::splat(5.0))),
    ] {
        for (band, sector) in (0..=BANDS).flat_map(|band| (0..=BANDS).map(move |sector| (band, sector))) {
            let (down, around) = (
                band as f32 / BANDS as f32 * TAU / 2.0,
                sector as f32 / BANDS as f32 * TAU,
            );
            let (here, below) = (vertices.len() as u32, vertices.len() as u32 + BANDS + 1);
            vertices.push(centre + vec3(down.sin() * around.cos(), down.cos(), down.sin() * around.sin()));
            if band < BANDS && sector < BANDS {
                let halves = [[here, here + 1, below], [here + 1, below + 1, below]];
                triangles.extend(halves.map(|indices| Triangle { indices, material }));
            }
        }
    }
    triangles.push(Triangle {
        indices: [0, 1, 2],
        material: Material::Diffuse(Vec3::splat(0.7)),
    });
    (vertices, triangles)
}

pub fn program() -> Program {
    let ((vertices, mut triangles), mut nodes) = (scene(), Vec::new());
    build(&mut nodes, &mut triangles, 0, &vertices);
    let camera = Camera {
        to_world: Mat4::from_translation(vec3(0.0, 0.5, 6.0)),
        fov: 50.0,
    };
    Box::new(move |device| {
        let (size, mut image) = (UVec2::splat(SIDE), vec![Vec3::ZERO; (SIDE * SIDE) as usize]);
        if let Some(device) = device {
            let (nodes, triangles) = (device.buffer(&nodes)?, device.buffer(&triangles)?);
            let (vertices, out) = (device.buffer(&vertices)?, device.buffer(&image)?);
            render::launch(
                device, size, size, camera, &nodes, &triangles, &vertices, SAMPLES, &out,
            )?;
            image = out.to_vec()?;
        } else {
            for id in (0..SIDE).flat_map(|y| (0..SIDE).map(move |x| uvec2(x, y))) {
                render(
                    id, size, camera, &nodes, &triangles, &vertices, SAMPLES, &mut image,
                );
            }
        }
        Ok(image.iter().flat_map(Vec3::to_array).collect())
    })
}
