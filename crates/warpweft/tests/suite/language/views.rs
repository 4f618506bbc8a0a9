//! Structs of buffers, as arguments and as captures.

use warpweft::prelude::*;
use warpweft::{Numeric, Slot};

use crate::harness::{assert_fails, each_device};

#[derive(Clone, Copy, GpuStruct)]
struct Csr<'a, T> {
    starts: &'a [u32],
    columns: &'a [u32],
    values: &'a [T],
}

#[callable]
impl<T: Numeric> Csr<'_, T> {
    fn row(&self, row: usize) -> impl Iterator<Item = (usize, T)> {
        let entries = self.starts[row] as usize..self.starts[row + 1] as usize;
        entries.map(|entry| (self.columns[entry] as usize, self.values[entry]))
    }
}

fn matrix(device: &Device) -> warpweft::Result<OnDevice<Csr<'static, f32>>> {
    Ok(OnDevice::<Csr<f32>> {
        starts: device.buffer(&[0, 2, 3])?,
        columns: device.buffer(&[0, 1, 1])?,
        values: device.buffer(&[1.0, 2.0, 3.0])?,
    })
}

#[kernel]
fn product(id: usize, a: Csr<f32>, x: &[f32], y: &mut [f32]) {
    y[id] = a.row(id).map(|(column, value)| value * x[column]).sum();
}

#[test]
fn as_an_argument_and_a_capture() {
    #[kernel]
    fn first<T: Numeric>(id: usize, a: &Csr<'_, T>, y: &mut [T]) {
        y[id] = a.values[a.starts[id] as usize];
    }
    each_device(|device| {
        let (a, x, y) = (
            matrix(device)?,
            device.buffer(&[10.0, 100.0])?,
            device.buffer_zeroed(2)?,
        );
        product::launch(device, 2, &a, &x, &y)?;
        assert_eq!(y.to_vec()?, [210.0, 300.0]);
        first::launch(device, 2, &a, &y)?;
        assert_eq!(y.to_vec()?, [1.0, 3.0]);
        kernel_closure!(|id: usize| y[id] = a.row(id).count() as f32).launch(device, 2)?;
        assert_eq!(y.to_vec()?, [2.0, 1.0]);
        Ok(())
    });
}

#[test]
fn a_failure_names_the_field() {
    each_device(|device| {
        let (a, y) = (matrix(device)?, device.buffer_zeroed(3)?);
        product::launch(device, 3, &a, &device.buffer(&[0.0; 2])?, &y)?;
        assert_fails(y.to_vec(), &["index out of bounds in `a.starts`"]);
        Ok(())
    });
}

#[derive(GpuStruct)]
#[on_device(Simulation)]
struct State<'a> {
    matrix: Csr<'a, f32>,
    gains: [f32; 2],
    field: &'a mut Array2D<f32>,
    offset: &'a f32,
    total: &'a mut u32,
    log: &'a mut Append<u32>,
    row: usize,
}

struct Simulation {
    row: Uniform<usize>,
    matrix: OnDevice<Csr<'static, f32>>,
    gains: [f32; 2],
    field: Buffer2D<f32>,
    offset: Slot<Buffer<f32>>,
    total: Buffer<u32>,
    log: Buffer<u32>,
}

#[callable]
impl State<'_> {
    fn step(&mut self, x: usize) {
        self.field[[x, self.row]] += self.matrix.values[x] * self.gains[x] + self.offset;
        atomic::add(self.total, 1);
        self.log.push(7);
    }
}

#[test]
fn every_kind_of_field_in_a_struct_of_ones_own() {
    #[kernel]
    fn step(id: usize, state: &mut State) {
        state.step(id);
    }
    each_device(|device| {
        let state = Simulation {
            row: Uniform::new(0),
            matrix: matrix(device)?,
            gains: [2.0, 3.0],
            field: device.buffer_2d_zeroed((2, 2))?,
            offset: Slot::new(),
            total: device.buffer_zeroed(1)?,
            log: device.buffer_zeroed(4)?,
        };
        let closure = kernel_closure!(|id: usize| state.step(id));
        state.offset.attach(&device.buffer(&[0.5])?);
        step::launch(device, 2, &state)?;
        state.row.set(1);
        state.offset.attach(&device.buffer(&[0.25])?);
        closure.launch(device, 2)?;
        assert_eq!(state.field.to_vec()?, [2.5, 6.5, 2.25, 6.25]);
        assert_eq!(
            (state.total.to_vec()?, state.log.read_appended()?),
            (vec![4], vec![7; 4])
        );
        Ok(())
    });
}

#[test]
fn a_reference_takes_a_value_or_a_buffer_of_one() {
    #[kernel]
    fn axpy(id: usize, a: &f32, b: &Vec2, y: &mut [f32]) {
        y[id] = y[id] * a + b.y;
    }
    each_device(|device| {
        let (y, a, b) = (
            device.buffer(&[1.0, 2.0])?,
            device.buffer(&[3.0])?,
            device.buffer(&[Vec2::Y])?,
        );
        axpy::launch(device, 2, &a, &Vec2::ZERO, &y)?;
        axpy::launch(device, 2, &2.0, &b, &y)?;
        axpy::launch(device, 2, &a, &b, &y)?;
        assert_eq!(y.to_vec()?, [22.0, 40.0]);
        assert_fails(axpy::launch(device, 2, &y, &b, &y), &["`a`", "a buffer of 2"]);
        Ok(())
    });
}

#[test]
fn atomic_sums_of_vectors_and_matrices() {
    #[derive(Clone, Copy, Debug, Default, PartialEq, GpuStruct)]
    struct Node {
        momentum: Vec3,
        stress: Mat2,
        counts: IVec2,
    }

    #[kernel]
    fn scatter(id: u32, node: &mut Node) {
        atomic::add(&mut node.momentum, vec3(1.0, 2.0, id as f32));
        atomic::add(&mut node.stress, Mat2::IDENTITY);
        atomic::sub(&mut node.counts, ivec2(1, -2));
    }
    each_device(|device| {
        let (node, mut expected) = (device.buffer(&[Node::default()])?, Node::default());
        scatter::launch(device, 300, &node)?;
        (0..300).for_each(|id| scatter(id, &mut expected));
        assert_eq!(node.to_vec()?, [expected]);
        Ok(())
    });
}

#[test]
fn atomics_on_doubles() {
    use warpweft::glam::DVec2;

    #[kernel]
    fn gather(id: u32, numbers: &mut [f64], pair: &mut DVec2) {
        let x = f64::from(id) + 0.5_f64.powi(30);
        atomic::add(&mut numbers[0], x);
        atomic::max(&mut numbers[1], x);
        atomic::min(&mut numbers[2], -x);
        atomic::swap(&mut numbers[3], 0.1);
        atomic::compare_exchange(&mut numbers[4], 0.0, 0.3);
        atomic::sub(pair, DVec2::new(x, 1.0));
    }
    each_device(|device| {
        let (numbers, pair) = (device.buffer_zeroed(5)?, device.buffer_zeroed(1)?);
        let (mut expected, mut expected_pair) = ([0.0; 5], DVec2::ZERO);
        let launched = gather::launch(device, 300, &numbers, &pair);
        if !device.info().limits.has_f64 {
            assert_fails(launched, &["uses f64"]);
            return Ok(());
        }
        launched?;
        (0..300).for_each(|id| gather(id, &mut expected, &mut expected_pair));
        assert_eq!(
            (numbers.to_vec()?, pair.to_vec()?),
            (expected.into(), vec![expected_pair])
        );
        Ok(())
    });
}
