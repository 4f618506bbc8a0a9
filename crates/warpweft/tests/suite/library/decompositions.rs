//! Decompositions, against `glamx`'s in double precision, and their derivatives against differences.

use glamx::{DSvd2, DSvd3, DSymmetricEigen2, DSymmetricEigen3};
use warpweft::Result;
use warpweft::math::Decompose;
use warpweft::prelude::*;
use warpweft::random::Rng;

use super::outputs;
use crate::harness::each_device;

/// Matrices with equal, tiny, zero and negative singular values, upright and turned, and then any.
fn matrices() -> Vec<Mat3> {
    let mut rng = Rng::new(1, 1);
    let mut turn = || Mat3::from_quat(Quat::from_vec4(rng.normal4().normalize()));
    let spectra = [
        [1.0, 1.0, 1.0],
        [0.0, 0.0, 0.0],
        [1.0, 3.0, 2.0],
        [-1.0, -1.0, -1.0],
        [1.0, -1.0, 1.0],
        [2.0, 2.0, 0.5],
        [0.0, 5.0, 0.0],
        [1.0, 0.0, 2.0],
        [1.0, 1e-4, -1e-7],
        [1e-20, 1.0, 1e-12],
        [1.0, 1.000_01, 0.999_99],
        [3e30, 2e30, 1e30],
        [3e-30, 2e-30, -1e-30],
    ];
    let diagonals = spectra.map(|spectrum| Mat3::from_diagonal(spectrum.into()));
    let mut all = Vec::from_iter(
        diagonals
            .into_iter()
            .flat_map(|m| [m, turn() * m, turn() * m * turn()]),
    );
    all.push(Mat3::from_cols_array(&[1.0; 9]));
    all.push(Mat3::from_cols(Vec3::ZERO, Vec3::X, Vec3::Y));
    all.extend((0..150).map(|_| Mat3::from_cols(rng.normal3(), rng.normal3(), rng.normal3())));
    all
}

macro_rules! decompositions {
    ($test:ident: $matrix:ident, $narrow:expr, $double:ident, $svd:ident, $eigen:ident) => {
        #[test]
        fn $test() {
            let matrices = Vec::from_iter(matrices().into_iter().map($narrow));
            let is_rotation = |m: $matrix| {
                (m.transpose() * m).abs_diff_eq($matrix::IDENTITY, 3e-6) && m.determinant() > 0.0
            };
            each_device(|device| {
                let found = outputs(device, &matrices, |matrices, found| {
                    kernel_closure!(|id: usize| {
                        let m = matrices[id];
                        let cubed = m.map_singular_values(|sigma| sigma.clamp(-2.0, 2.0).powi(3));
                        found[id] = (m.svd(), m.polar(), m.symmetric_eigen(), cubed);
                    })
                })?;
                for (&m, (svd, polar, eigen, cubed)) in matrices.iter().zip(found) {
                    let size = m.abs().to_cols_array().into_iter().fold(1e-35, f32::max);
                    let is_close = |a: $matrix, b: $matrix| a.abs_diff_eq(b, 5e-6 * size);
                    let (symmetric, vectors) = (0.5 * (m + m.transpose()), eigen.vectors);
                    let rotations = [svd.u, svd.v, polar.rotation, vectors];
                    assert!(rotations.into_iter().all(is_rotation), "{m}: {rotations:?}");
                    assert!(
                        is_close(svd.u.mul_diagonal_scale(svd.sigma) * svd.v.transpose(), m),
                        "{m}: {svd:?}"
                    );
                    assert!(
                        is_close(polar.rotation * polar.stretch, m),
                        "{m}: {polar:?}"
                    );
                    assert_eq!(polar.stretch, polar.stretch.transpose());
                    assert!(is_close(
                        vectors.mul_diagonal_scale(eigen.values) * vectors.transpose(),
                        symmetric
                    ));
                    assert!(
                        is_ordered(&svd.sigma.to_array())
                            && eigen.values.to_array().is_sorted_by(|a, b| a >= b)
                    );
                    assert!(svd.sigma.max_element() > 2.0 || cubed.abs_diff_eq(m * m.transpose() * m, 3e-5));

                    let theirs = |m: $matrix| {
                        let entries = m
                            .to_cols_array()
                            .map(|entry| f64::from(entry) / f64::from(size));
                        glamx::$double::from_cols_array(&entries)
                    };
                    let assert_same = |ours: &[f32], theirs: &mut [f64]| {
                        theirs.sort_by(|a, b| b.total_cmp(a));
                        let mut errors = ours
                            .iter()
                            .zip(&*theirs)
                            .map(|(a, b)| f64::from(a / size) - b);
                        assert!(
                            errors.all(|error| error.abs() < 5e-6),
                            "{m}: {ours:?} {theirs:?}"
                        );
                    };
                    // Theirs are the roots of eigenvalues, so it is the squares that are accurate.
                    let (squares, sigma) = (svd.sigma / size * svd.sigma, $svd::from_matrix(theirs(m)).s);
                    assert_same(&squares.to_array(), &mut (sigma * sigma).to_array());
                    assert_same(
                        &eigen.values.to_array(),
                        &mut $eigen::eigenvalues(theirs(symmetric)).to_array(),
                    );
                }
                Ok(())
            });
        }
    };
}

decompositions!(matrices_of_two_rows_decompose: Mat2, Mat2::from_mat3, DMat2, DSvd2, DSymmetricEigen2);
decompositions!(matrices_of_three_rows_decompose: Mat3, |m| m, DMat3, DSvd3, DSymmetricEigen3);

/// Magnitudes fall, and only the last value may be negative.
fn is_ordered(sigma: &[f32]) -> bool {
    sigma.is_sorted_by(|a, b| *a >= b.abs())
}

#[test]
fn a_nan_is_not_hidden() {
    let matrix = Mat3::from_cols(Vec3::X, vec3(f32::NAN, 1.0, 0.0), Vec3::Z);
    assert!(matrix.svd().sigma.is_nan() && Mat2::from_mat3(matrix).svd().sigma.is_nan());
    assert!(matrix.symmetric_eigen().values.is_nan() && matrix.polar().stretch.is_nan());
}

/// A number that depends on every entry.
#[callable]
fn weigh(m: Mat3) -> f32 {
    (m * vec3(0.3, -0.7, 1.1)).dot(vec3(0.9, 0.4, -0.6)) + 0.5 * m.x_axis.y - 0.8 * m.z_axis.x
}

/// Functions that are smooth even where singular values are equal.
#[callable]
fn smooth(m: Mat3) -> f32 {
    let (polar, flat) = (m.polar(), Mat2::from_mat3(m));
    let in_space = polar.rotation + 0.3 * polar.stretch + m.map_singular_values(|sigma| (0.5 * sigma).exp());
    let in_plane = flat.polar().rotation + flat.map_singular_values(|sigma| sigma * sigma);
    weigh(in_space + Mat3::from_mat2(in_plane)) + m.svd().sigma.element_product()
}

/// Functions of single vectors, whose signs do not matter.
#[callable]
fn of_vectors(m: Mat3) -> f32 {
    let (svd, eigen, flat) = (m.svd(), m.symmetric_eigen(), Mat2::from_mat3(m).svd());
    let scales = vec3(1.0, -2.0, 0.5);
    let in_space = svd.u.mul_diagonal_scale(scales) * svd.v.transpose()
        + eigen.vectors.mul_diagonal_scale(scales) * eigen.vectors.transpose();
    let in_plane = flat.u.mul_diagonal_scale(scales.xy()) * flat.v.transpose();
    weigh(in_space + Mat3::from_mat2(in_plane)) + (svd.sigma + eigen.values).dot(scales) + flat.sigma.y
}

#[kernel]
fn losses<const IS_SMOOTH: bool>(id: usize, matrices: &[Mat3], losses: &mut [f32]) {
    losses[id] = if IS_SMOOTH {
        smooth(matrices[id])
    } else {
        of_vectors(matrices[id])
    };
}

/// The first `compared` gradients must be those of `loss` on the host, and all must be finite.
fn check_gradients<const IS_SMOOTH: bool>(device: &Device, matrices: &[Mat3], compared: usize) -> Result<()> {
    let (inputs, results) = (
        device.buffer(matrices)?,
        device.buffer_zeroed::<f32>(matrices.len())?,
    );
    let launch = || losses::launch::<IS_SMOOTH>(device, matrices.len(), &inputs, &results);
    let tape = device.tape().track(&inputs).record(launch)?;
    let gradients = tape
        .backward(|seeds| seeds.of(&results)?.fill(1.0))?
        .of(&inputs)?
        .to_vec()?;
    assert!(
        gradients.iter().all(|gradient| gradient.is_finite()),
        "{gradients:?}"
    );

    let loss = if IS_SMOOTH { smooth } else { of_vectors };
    for (&m, gradient) in matrices.iter().zip(gradients).take(compared) {
        let expected = Mat3::from_cols_array(&std::array::from_fn(|entry| {
            let step = Mat3::from_cols_array(&std::array::from_fn(|at| if at == entry { 5e-3 } else { 0.0 }));
            (loss(m + step) - loss(m - step)) / 1e-2
        }));
        assert!(
            gradient.abs_diff_eq(expected, 5e-3),
            "{m}: {gradient} is not {expected}"
        );
    }
    Ok(())
}

#[test]
fn derivatives_are_right_where_they_exist_and_finite_everywhere() {
    let turn = Mat3::from_rotation_z(0.4) * Mat3::from_rotation_x(-0.3);
    let general = turn * Mat3::from_diagonal(vec3(2.0, 1.2, 0.5)) * Mat3::from_rotation_y(0.2);
    let inverted = general.mul_diagonal_scale(vec3(1.0, 1.0, -0.4));
    let mut all = vec![
        general,
        inverted,
        Mat3::IDENTITY,
        turn,
        turn.mul_diagonal_scale(vec3(2.0, 2.0, 0.5)),
    ];
    all.extend(matrices().into_iter().take(33));
    each_device(|device| {
        check_gradients::<true>(device, &all, 5)?;
        check_gradients::<false>(device, &all, 2)
    });
}
