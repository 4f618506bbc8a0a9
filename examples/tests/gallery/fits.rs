//! The fits come near the truth that made their data.

use warpweft::{Device, DeviceKind, Result};
use warpweft_gallery::fit::{Fit, scene, waves};

use crate::each_device;

/// `checked` takes only the first steps, for its findings.
fn assert_converges(
    device: &Device,
    mut fit: Fit,
    steps: usize,
    truth: &[f32],
    tolerance: f32,
) -> Result<()> {
    let first = fit.loss()?;
    (0..3).try_for_each(|_| fit.step())?;
    assert!(fit.loss()? < first);
    if device.info().kind == DeviceKind::Checked {
        return Ok(());
    }
    (3..steps).try_for_each(|_| fit.step())?;
    let (last, found) = (fit.loss()?, fit.unknowns.to_vec()?);
    let worst = found
        .iter()
        .zip(truth)
        .map(|(found, truth)| (found - truth).abs())
        .fold(0.0, f32::max);
    assert!(
        last < 0.01 * first && worst < tolerance,
        "the loss went from {first} to {last}, and the worst error is {worst}"
    );
    Ok(())
}

#[test]
fn the_spheres_are_found_from_their_picture() {
    // One view says little of how far away a sphere is.
    each_device(|device| {
        assert_converges(
            device,
            scene::fit(device, 20)?,
            150,
            scene::TRUTH.as_flattened(),
            0.2,
        )
    });
}

#[test]
fn the_membrane_is_found_from_its_waves() {
    each_device(|device| assert_converges(device, waves::fit(device, 16)?, 100, &waves::truth(16), 0.05));
}
