//! Buffers with two and three axes.

use warpweft::prelude::*;

use crate::harness::{assert_fails, each_device};

#[kernel]
fn laplace(id: IVec3, field: &Array3D<i32>, result: &mut Array3D<i32>) {
    let steps = [IVec3::X, IVec3::Y, IVec3::Z]
        .into_iter()
        .flat_map(|axis| [axis, -axis]);
    result[id] = steps
        .filter_map(|step| field.get(id + step))
        .map(|other| other - field[id])
        .sum();
    if !field.contains((id.x + 1, id.y, id.z as usize)) {
        result[id.as_uvec3()] += (field.width() + 10 * field.height() + 100 * field.depth()) as i32;
    }
    if let Some(own) = result.get_mut(id.to_array()) {
        *own += field.as_slice()[field.size().x as usize];
    }
}

#[test]
fn a_stencil_agrees_with_the_host() {
    let (size, values) = (ivec3(4, 3, 2), Vec::from_iter((0..24).map(|n| n * n)));
    each_device(|device| {
        let (field, mut expected) = (
            Array3D::new(values.clone(), size)?,
            Array3D::new(vec![0; 24], size)?,
        );
        (0..24).for_each(|n| laplace(ivec3(n % 4, n / 4 % 3, n / 12), &field, &mut expected));
        let result = device.buffer_3d_zeroed(size)?;
        laplace::launch(device, result.size(), &device.buffer_3d(size, &values)?, &result)?;
        assert_eq!(result.to_vec()?, expected.as_slice());
        Ok(())
    });
}

#[test]
fn each_axis_is_checked() {
    #[kernel]
    fn shift(id: IVec2, grid: &mut Array2D<f32>, step: IVec2) {
        grid[id + step] = 1.0;
    }
    each_device(|device| {
        let grid = device.buffer_2d_zeroed((3, 3))?;
        for (step, details) in [
            (ivec2(3, 0), "x is 3"),
            (ivec2(-1, 1), "x is -1"),
            (ivec2(0, 3), "y is 3"),
        ] {
            let details = if device.info().kind == warpweft::DeviceKind::Checked {
                details
            } else {
                ""
            };
            shift::launch(device, (1, 1), &grid, step)?;
            assert_fails(
                grid.to_vec(),
                &["shaped.rs", "index out of bounds in `grid`", details],
            );
        }
        Ok(())
    });
}

#[test]
fn captured_chosen_and_passed_flat() {
    #[kernel]
    fn double(id: usize, values: &mut [u32]) {
        values[id] *= 2;
    }
    each_device(|device| {
        let (a, b) = (
            device.buffer_2d((2, 2), &[1, 2, 3, 4])?,
            device.buffer_2d((1, 2), &[5, 6])?,
        );
        let result = device.buffer_2d_zeroed((2, 2))?;
        let mix = kernel_closure!(|id: UVec2| {
            let source = if id.x == 0 { &a } else { &b };
            result[id] = source[[0, id.y]];
        });
        mix.launch(device, result.size())?;
        double::launch(device, result.len(), &result)?;
        assert_eq!(result.to_vec()?, [2, 10, 6, 12]);
        assert_fails(
            device.buffer_2d((2, 3), &[0; 5]),
            &["[2, 3] has 6 elements, not 5"],
        );
        Ok(())
    });
}
