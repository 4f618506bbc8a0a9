//! The constants that the viewer sets for each frame, which it knows by their names.

use warpweft::viewer::Frame;
use warpweft::{Layout, LayoutKind, Number, Parameter, ParameterKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Meaning {
    Time,
    DeltaTime,
    Frame,
    Resolution,
    Mouse,
}

impl Meaning {
    /// Letter case, underscores and a first `i` or `u` are ignored: `_Time`, `iTime`, `u_time`.
    fn of(name: &str) -> Option<Self> {
        let plain = name.to_ascii_lowercase().replace('_', "");
        Some(match plain.strip_prefix(['i', 'u']).unwrap_or(&plain) {
            "time" => Self::Time,
            "deltatime" | "timedelta" => Self::DeltaTime,
            "frame" => Self::Frame,
            "resolution" => Self::Resolution,
            "mouse" => Self::Mouse,
            _ => return None,
        })
    }
}

/// A scalar or vector constant, or such a field of a struct.
#[derive(Clone, Debug)]
pub struct FrameConstant {
    pub path: String,
    meaning: Meaning,
    count: usize,
    is_float: bool,
}

impl FrameConstant {
    pub fn find_in(parameter: &Parameter) -> Vec<Self> {
        let ParameterKind::Constant { layout, .. } = &parameter.kind else {
            return Vec::new();
        };
        let name = &parameter.name;
        if !matches!(layout.kind(), LayoutKind::Struct) {
            return Self::new(name.clone(), name, layout).into_iter().collect();
        }
        let fields = layout.parts().into_iter();
        fields
            .filter_map(|field| Self::new(format!("{name}.{}", field.name), &field.name, &field.layout))
            .collect()
    }

    fn new(path: String, name: &str, layout: &Layout) -> Option<Self> {
        let (count, scalar) = match layout.kind() {
            LayoutKind::Vector => (layout.parts().len(), layout.parts().first()?.layout.kind()),
            other => (1, other),
        };
        let LayoutKind::Scalar(scalar) = scalar else {
            return None;
        };
        Some(Self {
            path,
            meaning: Meaning::of(name)?,
            count,
            is_float: scalar.is_float(),
        })
    }

    /// `resolution` is that of the texture on show.
    pub fn numbers(&self, frame: &Frame, resolution: [u32; 2]) -> Vec<Number> {
        let (time, [width, height]) = (f64::from(frame.time), resolution.map(f64::from));
        let all = match self.meaning {
            // Unity's own `_Time`.
            Meaning::Time if self.count == 4 => [time / 20.0, time, time * 2.0, time * 3.0],
            Meaning::Time => [time; 4],
            Meaning::DeltaTime => [frame.delta_time.into(); 4],
            Meaning::Frame => [frame.index.into(); 4],
            Meaning::Resolution if self.count == 3 => [width, height, 1.0, 0.0],
            Meaning::Resolution => [width, height, width.recip(), height.recip()],
            Meaning::Mouse => {
                let [x, y] = frame.mouse.to_array().map(f64::from);
                [
                    x.clamp(0.0, width),
                    y.clamp(0.0, height),
                    u8::from(frame.is_pressed).into(),
                    0.0,
                ]
            }
        };
        let number = |&value: &f64| {
            if self.is_float {
                Number::Float(value)
            } else {
                Number::Integer(value as i128)
            }
        };
        all.iter().take(self.count).map(number).collect()
    }
}
