//! Transfers, fills and copies of buffers.

use warpweft::glam::Vec3;
use warpweft::{Device, Error, GpuStruct};

use crate::harness::{assert_fails, each_device};

#[derive(Clone, Copy, Debug, PartialEq, GpuStruct)]
struct Padded {
    flag: bool,
    weight: f64,
    tag: Option<u16>,
}

#[test]
fn values_survive_a_round_trip() {
    each_device(|device| {
        let values = [
            Padded {
                flag: true,
                weight: 0.5,
                tag: Some(7),
            },
            Padded {
                flag: false,
                weight: -2.0,
                tag: None,
            },
        ];
        let buffer = device.buffer(&values)?;
        assert_eq!(buffer.to_vec()?, values);
        assert_eq!(buffer.read_async(1..)?.wait()?, values[1..]);
        assert_eq!(device.buffer_zeroed::<Vec3>(3)?.to_vec()?, [Vec3::ZERO; 3]);
        Ok(())
    });
}

#[test]
fn parts_can_start_and_end_at_any_byte() {
    each_device(|device| {
        let mut expected: Vec<u8> = (0..23).collect();
        let buffer = device.buffer(&expected)?;
        buffer.write_at(1, &[90, 91])?;
        expected[1..3].copy_from_slice(&[90, 91]);
        buffer.fill_range(5..14, 200)?;
        expected[5..14].fill(200);
        buffer.copy_range_from(&buffer, 0..5, 17)?;
        expected.copy_within(0..5, 17);
        assert_eq!(buffer.to_vec()?, expected);
        assert_eq!(buffer.read(3..=9)?, expected[3..=9]);
        assert_eq!(buffer.read_async(21..)?.wait()?, expected[21..]);
        Ok(())
    });
}

#[test]
fn a_fill_repeats_an_element_of_any_size() {
    each_device(|device| {
        let (points, triples) = (device.buffer_zeroed(1000)?, device.buffer_zeroed(7)?);
        points.fill_range(1.., Vec3::new(1.0, 2.0, 3.0))?;
        triples.fill([1_u8, 2, 3])?;
        assert_eq!(points.read(..1)?, [Vec3::ZERO]);
        assert_eq!(points.read(1..)?, [Vec3::new(1.0, 2.0, 3.0); 999]);
        assert_eq!(triples.to_vec()?, [[1, 2, 3]; 7]);
        Ok(())
    });
}

#[test]
fn a_copy_may_overlap_itself() {
    each_device(|device| {
        let buffer = device.buffer(&[0, 1, 2, 3, 4, 5])?;
        buffer.copy_range_from(&buffer, ..4, 2)?;
        assert_eq!(buffer.to_vec()?, [0, 1, 0, 1, 2, 3]);
        buffer.copy_range_from(&buffer, 1.., 0)?;
        assert_eq!(buffer.to_vec()?, [1, 0, 1, 2, 3, 3]);
        Ok(())
    });
}

#[test]
fn a_buffer_may_be_empty() {
    each_device(|device| {
        let empty = device.buffer::<f32>(&[])?;
        empty.fill(1.0)?;
        empty.write(&[])?;
        empty.copy_from(&device.buffer_zeroed(0)?)?;
        assert_eq!(empty.to_vec()?, []);
        assert_eq!(empty.read_async(..)?.wait()?, []);
        Ok(())
    });
}

#[test]
fn a_transfer_of_the_wrong_size_is_refused() {
    each_device(|device| {
        let buffer = device.buffer(&[1, 2, 3])?;
        assert_fails(buffer.write(&[0; 4]), &["4 elements", "buffer of 3"]);
        assert_fails(buffer.write(&[0; 2]), &["2 elements", "write_at"]);
        assert_fails(buffer.write_at(2, &[0; 2]), &["2..4", "3 elements"]);
        assert_fails(buffer.write_at(usize::MAX, &[0]), &["3 elements"]);
        assert_fails(buffer.read_into(&mut [0; 2]), &["read_at"]);
        assert_fails(buffer.read(..=3), &["0..4"]);
        assert_fails(buffer.copy_from(&device.buffer(&[0])?), &["1 elements"]);
        assert_fails(buffer.cast::<f64>(), &["12 bytes", "stride is 8"]);
        assert_eq!(buffer.to_vec()?, [1, 2, 3]);
        Ok(())
    });
}

#[test]
fn a_readback_validates_what_it_reads() {
    each_device(|device| {
        let flags = device.buffer(&[1_u8, 0, 2])?.cast::<bool>()?;
        assert_eq!(flags.read(..2)?, [true, false]);
        assert_fails(flags.to_vec(), &["element 2", "bool"]);
        assert_fails(flags.read_async(..)?.wait(), &["element 2"]);
        assert_fails(
            device.buffer(&[9_u32, 0])?.cast::<Option<u32>>()?.to_vec(),
            &["tag 9"],
        );
        Ok(())
    });
}

#[test]
fn a_device_works_after_running_out_of_memory() {
    each_device(|device| {
        for length in [1 << 46, usize::MAX] {
            assert!(matches!(
                device.buffer_zeroed::<u64>(length),
                Err(Error::OutOfMemory { .. })
            ));
        }
        assert_eq!(device.buffer(&[5])?.to_vec()?, [5]);
        Ok(())
    });
}

#[test]
fn a_buffer_of_another_device_is_refused() {
    each_device(|device| {
        let foreign = Device::open("checked")?.buffer(&[1])?;
        assert_fails(device.buffer(&[0])?.copy_from(&foreign), &["another device"]);
        Ok(())
    });
}
