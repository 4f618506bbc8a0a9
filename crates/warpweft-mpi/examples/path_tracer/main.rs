//! A path tracer whose picture is split into a tile of rows for each rank.
//!
//! `mpirun -n 4 path_tracer [SIDE] [SAMPLES] [OUTPUT.ppm]`

mod scene;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::time::Instant;

use warpweft::{Format, TextureShape};
use warpweft_mpi::{Reduction, Split};

fn main() {
    warpweft_mpi::run(|job| {
        let argument = |index, default: &str| std::env::args().nth(index).unwrap_or_else(|| default.into());
        let (side, samples): (u32, u32) = (argument(1, "512").parse()?, argument(2, "256").parse()?);
        let path = argument(3, "path_tracer.ppm");

        let picture = job.texture(TextureShape::d2(side, side), Format::Rgba8Srgb, Split::new())?;
        job.barrier();
        let start = Instant::now();
        scene::trace::launch(
            job.device(),
            picture.grid((side, side))?,
            picture.local(),
            samples,
        )?;
        job.device().wait()?;
        let own = start.elapsed().as_secs_f64();
        let (mut fastest, mut slowest) = ([own], [own]);
        job.all_reduce(&mut fastest, Reduction::Min);
        job.all_reduce(&mut slowest, Reduction::Max);

        // The rows go straight to the file, so not even the root holds the whole picture.
        let mut file = None;
        if job.is_root() {
            let created = File::create(&path).map_err(|error| format!("cannot write {path}: {error}"))?;
            writeln!(file.insert(BufWriter::new(created)), "P6 {side} {side} 255")?;
        }
        picture.gather_with(|_, texels: &[[u8; 4]]| {
            let file = file.as_mut().ok_or("only the root is given rows")?;
            Ok(texels.iter().try_for_each(|texel| file.write_all(&texel[..3]))?)
        })?;
        if let Some(mut file) = file {
            file.flush()?;
            println!(
                "{path}: {samples} samples a pixel on {} × {} in {:.2} s; the fastest rank took {:.2} s",
                job.ranks(),
                job.device(),
                slowest[0],
                fastest[0]
            );
        }
        Ok(())
    });
}
