//! The viewer without a display.

use std::io::Cursor;

use warpweft::image::codecs::gif::GifDecoder;
use warpweft::image::{AnimationDecoder, Rgb};
use warpweft::prelude::*;
use warpweft::viewer::{Canvas, Viewer, pixel_kernel};

use crate::harness::{assert_fails, each_device};

#[test]
fn a_pixel_kernel_sees_its_place_the_frame_and_what_it_captures() {
    each_device(|device| {
        let blues = device.buffer(&[0.2_f32, 0.4])?;
        let scene = || {
            pixel_kernel!(device, |position, frame| {
                if position.x > frame.mouse.x {
                    return Vec4::ONE;
                }
                vec4(
                    frame.time,
                    position.y / 255.0 - 0.001,
                    blues[frame.index as usize % 2],
                    0.0,
                )
            })
        };
        let viewer = Viewer::new("test").size(6, 4).frames(4).frame_rate(5);
        let picture = viewer.snapshot(scene())?;
        assert_eq!(picture.dimensions(), (6, 4));
        assert_eq!(
            [picture[(2, 1)], picture[(3, 1)]],
            [Rgb([153, 1, 102]), Rgb([255; 3])]
        );
        assert_eq!(viewer.flip_y(true).snapshot(scene())?[(2, 1)], Rgb([153, 2, 102]));
        Ok(())
    });
}

#[test]
fn every_format_shows_as_it_would_be_saved() {
    each_device(|device| {
        let shown = |format, texel: &[u8]| {
            let canvas = Canvas::new(device, |_, texture| texture.write(texel)).format(format);
            Viewer::new("test")
                .size(1, 1)
                .snapshot(canvas)
                .map(|picture| picture[(0, 0)].0)
        };
        assert_eq!(shown(Format::R8, &[77])?, [77; 3]);
        assert_eq!(shown(Format::Bgra8Srgb, &[3, 100, 250, 0])?, [250, 100, 3]);
        let extremes = [-1.0, 7.0, 0.2, 1.0].map(f32::to_le_bytes);
        assert_eq!(shown(Format::Rgba32Float, extremes.as_flattened())?, [0, 255, 51]);
        assert_fails(shown(Format::R32Uint, &[0; 4]), &["r32u"]);
        Ok(())
    });
}

#[test]
fn a_gif_has_every_frame_and_lasts_as_long_as_they_do() {
    each_device(|device| {
        let scene = Canvas::new(device, |frame, texture| {
            texture.fill([40 * frame.index as u8, 0, 0, 0])
        });
        let bytes = Viewer::new("test")
            .size(3, 2)
            .frames(6)
            .frame_rate(30)
            .record_gif(scene)?;
        let frames = GifDecoder::new(Cursor::new(bytes))
            .unwrap()
            .into_frames()
            .collect_frames()
            .unwrap();
        let reds: Vec<_> = frames.iter().map(|frame| frame.buffer()[(2, 1)][0]).collect();
        assert_eq!(reds, [0, 40, 80, 120, 160, 200]);
        assert_eq!(
            frames
                .iter()
                .map(|frame| frame.delay().numer_denom_ms().0)
                .sum::<u32>(),
            200
        );
        Ok(())
    });
}

#[test]
fn a_window_off_the_main_thread_is_an_error() {
    let open = || Viewer::new("test").run(Canvas::new(&Device::open("checked")?, |_, _| Ok(())));
    assert_fails(std::thread::spawn(open).join().unwrap(), &["main thread"]);
}
