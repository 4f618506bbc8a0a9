//! An application with its own wgpu device simulates a million particles with warpweft, and draws them as
//! points over a sky that a kernel has painted. Nothing leaves the GPU until `particles.png` is saved.

use warpweft::prelude::*;
use warpweft::{image, wgpu};

const PARTICLES: usize = 1_000_000;
const STEPS: u32 = 60;
const WIDTH: u32 = 1024;
const HEIGHT: u32 = 768;

/// The render pipeline reads this as a vertex, so its layout is fixed.
#[derive(Clone, Copy, GpuStruct)]
#[repr(C)]
struct Particle {
    position: Vec2,
    velocity: Vec2,
}

#[callable]
fn random(seed: u32) -> f32 {
    let mixed = (seed ^ (seed >> 16)).wrapping_mul(0x7feb_352d);
    let mixed = (mixed ^ (mixed >> 15)).wrapping_mul(0x846c_a68b);
    (mixed >> 8) as f32 / (1 << 24) as f32
}

/// Two arms, in circular orbits that will wind them up.
#[kernel]
fn scatter(id: u32, particles: &mut [Particle]) {
    let radius = 0.08 + 0.85 * random(3 * id);
    let spread = random(3 * id + 1) - random(3 * id + 2);
    let direction = Vec2::from_angle(std::f32::consts::PI * (id % 2) as f32 + 1.4 * spread);
    particles[id as usize] = Particle {
        position: radius * direction,
        velocity: direction.perp(),
    };
}

#[kernel]
fn orbit(id: usize, particles: &mut [Particle], seconds: f32) {
    let particle = &mut particles[id];
    particle.velocity -= seconds * particle.position / particle.position.length_squared();
    particle.position += seconds * particle.velocity;
}

#[kernel]
fn paint_sky(id: UVec2, sky: &mut Image2D) {
    let height = id.y as f32 / sky.size().y as f32;
    sky.write(
        id,
        vec4(0.0, 0.02, 0.1, 1.0).lerp(vec4(0.08, 0.0, 0.1, 1.0), height),
    );
}

const POINTS: &str = "
struct Point { @builtin(position) position: vec4f, @location(0) colour: vec4f }

@vertex fn place(@location(0) position: vec2f) -> Point {
    let colour = mix(vec3f(0.06, 0.035, 0.012), vec3f(0.02, 0.04, 0.09), length(position));
    return Point(vec4f(position * vec2f(0.75, 1.0), 0.0, 1.0), vec4f(colour, 0.0));
}

@fragment fn shade(point: Point) -> @location(0) vec4f { return point.colour; }";

fn point_pipeline(gpu: &wgpu::Device, format: wgpu::TextureFormat) -> wgpu::RenderPipeline {
    let module = gpu.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source: wgpu::ShaderSource::Wgsl(POINTS.into()),
    });
    gpu.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: None,
        vertex: wgpu::VertexState {
            module: &module,
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &[Some(wgpu::VertexBufferLayout {
                array_stride: size_of::<Particle>() as u64,
                step_mode: wgpu::VertexStepMode::Vertex,
                attributes: &wgpu::vertex_attr_array![0 => Float32x2],
            })],
        },
        fragment: Some(wgpu::FragmentState {
            module: &module,
            entry_point: None,
            compilation_options: Default::default(),
            // With an alpha of zero, this adds each point's light.
            targets: &[Some(wgpu::ColorTargetState {
                blend: Some(wgpu::BlendState::PREMULTIPLIED_ALPHA_BLENDING),
                ..format.into()
            })],
        }),
        primitive: wgpu::PrimitiveState {
            topology: wgpu::PrimitiveTopology::PointList,
            ..Default::default()
        },
        depth_stencil: None,
        multisample: Default::default(),
        multiview_mask: None,
        cache: None,
    })
}

fn draw_points(
    gpu: &wgpu::Device,
    encoder: &mut wgpu::CommandEncoder,
    target: &wgpu::Texture,
    vertices: &wgpu::Buffer,
) {
    let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &[Some(wgpu::RenderPassColorAttachment {
            view: &target.create_view(&Default::default()),
            depth_slice: None,
            resolve_target: None,
            ops: wgpu::Operations {
                load: wgpu::LoadOp::Load,
                store: wgpu::StoreOp::Store,
            },
        })],
        ..Default::default()
    });
    pass.set_pipeline(&point_pipeline(gpu, target.format()));
    pass.set_vertex_buffer(0, vertices.slice(..));
    pass.draw(0..PARTICLES as u32, 0..1);
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let (gpu, queue) = pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
        required_features: Device::wgpu_features() & adapter.features(),
        ..Default::default()
    }))?;
    let target = gpu.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d {
            width: WIDTH,
            height: HEIGHT,
            depth_or_array_layers: 1,
        },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: Format::Rgba8.to_wgpu(),
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT
            | wgpu::TextureUsages::COPY_DST
            | wgpu::TextureUsages::COPY_SRC,
        view_formats: &[],
        texture_binding_view_dimension: None,
    });

    let device = Device::from_wgpu(&gpu, &queue)?;
    let particles = device.buffer_zeroed::<Particle>(PARTICLES)?;
    scatter::launch(&device, PARTICLES, &particles)?;
    for _ in 0..STEPS {
        orbit::launch(&device, PARTICLES, &particles, 0.03)?;
    }
    let sky = device.texture_2d(WIDTH, HEIGHT, Format::Rgba8)?;
    paint_sky::launch(&device, (WIDTH, HEIGHT), &sky)?;
    sky.copy_to_wgpu(&target, 0)?;

    let mut encoder = gpu.create_command_encoder(&Default::default());
    draw_points(&gpu, &mut encoder, &target, &particles.as_wgpu()?);

    // An application with a window would present the target now.
    let pixels = device.buffer_zeroed::<u8>((4 * WIDTH * HEIGHT) as usize)?;
    let layout = wgpu::TexelCopyBufferLayout {
        bytes_per_row: Some(4 * WIDTH),
        ..Default::default()
    };
    let destination = wgpu::TexelCopyBufferInfo {
        buffer: &pixels.as_wgpu()?,
        layout,
    };
    encoder.copy_texture_to_buffer(target.as_image_copy(), destination, target.size());
    queue.submit([encoder.finish()]);
    image::save_buffer(
        "particles.png",
        &pixels.to_vec()?,
        WIDTH,
        HEIGHT,
        image::ColorType::Rgba8,
    )?;
    println!("drew {PARTICLES} particles on {device} to particles.png");
    Ok(())
}
