//! Runs one kernel of the suite in CubeCL, for `warpweft-bench gpu --cubecl`.
//!
//! It reads a line of JSON and then the bytes of each resource. It writes the milliseconds of a launch, as an
//! `f64`, and then the bytes of the result.

mod kernels;

use std::io::{BufRead, Read, Write};
use std::time::Instant;

use anyhow::{Result, anyhow, bail, ensure};
use cubecl::cuda::CudaRuntime;
use cubecl::prelude::*;
use cubecl::server::Handle;
use serde::Deserialize;

/// Launches are timed in a batch of about this many seconds, which hides the host's share.
const BATCH: f64 = 0.05;

#[derive(Clone, Deserialize)]
struct Job {
    name: String,
    threads: [u32; 3],
    group_size: [u32; 3],
    /// The 32-bit words in each resource.
    words: Vec<usize>,
    scalars: Vec<u32>,
    /// The place of the result among the resources.
    result: usize,
}

fn main() -> Result<()> {
    let client = CudaRuntime::client(&Default::default());
    let (mut input, mut line) = (std::io::stdin().lock(), String::new());
    input.read_line(&mut line)?;
    let job: Job = serde_json::from_str(&line)?;
    let mut memories = Vec::new();
    for words in &job.words {
        let mut bytes = vec![0; 4 * words];
        input.read_exact(&mut bytes)?;
        memories.push(client.create(cubecl::bytes::Bytes::from_bytes_vec(bytes)));
    }

    let seconds = |job: &Job, launches: u32| -> Result<f64> {
        let start = Instant::now();
        (0..launches).try_for_each(|_| launch(&client, job, &memories))?;
        cubecl::future::block_on(client.sync()).map_err(|error| anyhow!("{error}"))?;
        Ok(start.elapsed().as_secs_f64() / f64::from(launches))
    };
    seconds(&job, 1)?;
    let result = client.read_one_unchecked(memories[job.result].clone());
    let launches = (BATCH / seconds(&job, 1)?).ceil() as u32;
    let time = seconds(&job, launches)?;
    let one_group = Job {
        threads: job.group_size,
        ..job.clone()
    };
    // The one group of a long kernel is slow too, but the host is then no bound.
    ensure!(
        time > 1e-3 || seconds(&one_group, 100)? < 0.8 * time,
        "the host was the bound: try a release build"
    );
    let mut output = std::io::stdout().lock();
    output.write_all(&(1e3 * time).to_le_bytes())?;
    Ok(output.write_all(&result)?)
}

fn launch(client: &ComputeClient<CudaRuntime>, job: &Job, memories: &[Handle]) -> Result<()> {
    use kernels::{cooperative::*, images::*, path_tracer::*, simulations::*, streams::*};

    let [x, y, z] = std::array::from_fn(|axis| job.threads[axis].div_ceil(job.group_size[axis]));
    let [width, height, depth] = job.group_size;
    let (count, size) = (CubeCount::Static(x, y, z), CubeDim::new_3d(width, height, depth));
    // SAFETY: the memory holds this many words.
    let array = |place: usize| unsafe { ArrayArg::from_raw_parts(memories[place].clone(), job.words[place]) };
    let integer = |place: usize| job.scalars[place];
    let float = |place: usize| f32::from_bits(job.scalars[place]);

    macro_rules! run {
        ($kernel:ident($($argument:expr),*)) => {
            $kernel::launch(client, count, size, $($argument),*)
        };
    }
    match job.name.as_str() {
        "square_1" => run!(square(array(0), array(1))),
        "square_64" => run!(square_in_place(array(0))),
        "add" => run!(add(array(0), array(1), array(2))),
        "distance" => run!(distance(array(0), array(1), integer(0), integer(1))),
        "copy" => run!(copy_image(array(0), array(1), integer(0))),
        "particles" => run!(particles(array(0), float(0))),
        "mandelbrot" => run!(mandelbrot(array(0), integer(0), integer(1))),
        "path_tracer" => run!(path_tracer(array(0), integer(0), integer(1))),
        "histogram" => run!(histogram(array(0), array(1))),
        "reduction" => run!(reduction(array(0), array(1))),
        "matmul" => run!(matmul(array(0), array(1), array(2), integer(0))),
        "hexagon" => run!(hexagon(array(0), integer(0), float(1))),
        "nbody" => run!(nbody(array(0), array(1), integer(0))),
        "blur" => run!(blur(array(0), array(1), integer(0), integer(1))),
        "resample" => run!(resample(array(0), array(1), integer(0), integer(1))),
        "advect" => run!(advect(array(0), array(1), integer(0), float(1))),
        "stencil" => run!(stencil(array(0), array(1), integer(0))),
        other => bail!("`{other}` has no port"),
    }
    Ok(())
}
