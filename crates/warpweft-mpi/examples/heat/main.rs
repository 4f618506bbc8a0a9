//! 3D heat diffusion from a `.compute` file that knows nothing of ranks.
//!
//! `mpirun -n 4 heat [SIDE] [DEPTH] [STEPS]`

mod simulation;

use std::time::Duration;

use warpweft::glam::uvec3;
use warpweft_mpi::Reduction;

fn median(times: impl Iterator<Item = Duration>) -> Duration {
    let mut times: Vec<_> = times.collect();
    times.sort();
    times.get(times.len() / 2).copied().unwrap_or_default()
}

fn main() {
    warpweft_mpi::run(|job| {
        let argument = |index, default| {
            std::env::args()
                .nth(index)
                .map_or(Ok(default), |text| text.parse::<u32>())
        };
        let side = argument(1, 128)?;
        let (depth, steps) = (argument(2, side)?, argument(3, 200)?);
        let (volume, times) = simulation::simulate(job, uvec3(side, side, depth), steps as usize)?;

        // A sum of the bits is the same for any number of ranks, which a sum of the floats is not.
        let temperatures = volume.read_owned::<f32>()?;
        let mut hottest = [temperatures.iter().copied().fold(0.0, f32::max)];
        let mut checksum = [temperatures
            .iter()
            .map(|value| u64::from(value.to_bits()))
            .sum::<u64>()];
        job.all_reduce(&mut hottest, Reduction::Max);
        job.all_reduce(&mut checksum, Reduction::Sum);
        if job.is_root() {
            let [kernel, exchange] = [0, 1].map(|part| median(times.iter().map(|step| step[part])));
            println!(
                "{steps} steps of {side}x{side}x{depth} on {} × {}",
                job.ranks(),
                job.device()
            );
            println!("median step: kernel {kernel:.1?}, halo exchange {exchange:.1?}");
            println!("hottest cell {}, checksum {:x}", hottest[0], checksum[0]);
        }
        Ok(())
    });
}
