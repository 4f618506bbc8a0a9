//! `constexpr sampler`.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use warpweft_ir::{self as ir, CompareOp, Filter, ResourceId, SamplerState, Target, Wrap};

use crate::semantic::{Lowering, Operand, Result, Type, Value};

/// The samplers that a kernel's source describes, each with the least and the greatest level that it reads.
#[derive(Default)]
pub struct Samplers(RefCell<FxHashMap<ResourceId, [f64; 2]>>);

/// A sampler, as its options arrive. Each option's number is its place in the header's enum.
#[derive(Default)]
struct Description {
    state: SamplerState,
    has_mip_filter: bool,
    level_range: Option<[f64; 2]>,
    has_border: bool,
    has_opaque_border: bool,
}

impl Description {
    fn set(&mut self, cx: &Lowering, option: &str, numbers: &[f64]) -> Result<()> {
        const BORDER: usize = 4;
        const WRAPS: [Wrap; 5] = [Wrap::Zero, Wrap::Clamp, Wrap::Repeat, Wrap::Mirror, Wrap::Zero];
        let choice = numbers.first().map_or(0, |&number| number as usize);
        let filter = || {
            [Filter::Nearest, Filter::Linear]
                .get(choice)
                .copied()
                .ok_or_else(|| cx.unsupported("bicubic filtering"))
        };
        match option {
            "coord" => self.state.pixel_coordinates = choice == 1,
            "filter" | "mag_filter" => self.state.filter = filter()?,
            // Without derivatives a kernel always magnifies, and has no anisotropy.
            "min_filter" | "max_anisotropy" => {}
            "mip_filter" => {
                self.has_mip_filter = choice != 0;
                self.state.mip_filter = if choice == 2 {
                    Filter::Linear
                } else {
                    Filter::Nearest
                };
            }
            "address" | "s_address" | "t_address" | "r_address" if choice < WRAPS.len() => {
                let axis = ["s_address", "t_address", "r_address"]
                    .iter()
                    .position(|name| *name == option);
                self.state.wrap[axis.map_or(0..3, |axis| axis..axis + 1)].fill(WRAPS[choice]);
                self.has_border |= choice == BORDER;
            }
            "border_color" => self.has_opaque_border = choice != 0,
            "compare_func" => self.set_comparison(cx, choice)?,
            "lod_clamp" if let &[least, greatest] = numbers => self.level_range = Some([least, greatest]),
            _ => return Err(cx.error(format!("a `{option}` is not an option of a sampler"))),
        }
        Ok(())
    }

    fn set_comparison(&mut self, cx: &Lowering, choice: usize) -> Result<()> {
        use CompareOp::{Eq, Le, Lt, Ne};
        const COMPARISONS: [(CompareOp, bool); 6] = [
            (Lt, false),
            (Le, false),
            (Lt, true),
            (Le, true),
            (Eq, false),
            (Ne, false),
        ];
        if let Some(index) = choice.checked_sub(1) {
            let comparison = COMPARISONS
                .get(index)
                .ok_or_else(|| cx.unsupported("`compare_func::always` or `never`"))?;
            (self.state.compare, self.state.compare_reversed) = (Some(comparison.0), comparison.1);
        }
        Ok(())
    }
}

impl Samplers {
    pub fn construct(&self, cx: &mut Lowering, ty: &Type, options: &[Operand]) -> Result<Value> {
        let mut description = Description::default();
        for option in options {
            let option = cx.load(option.clone())?;
            let constants = cx
                .constants_of(&option)
                .ok_or_else(|| cx.error("a sampler's options must be constants"))?;
            let numbers: Vec<f64> = constants.into_iter().map(ir::Constant::as_f64).collect();
            description.set(cx, &option.ty.to_string(), &numbers)?;
        }
        if description.has_border && description.has_opaque_border {
            return Err(cx.unsupported("an opaque `border_color`"));
        }
        let sampler = cx.builder.sampler("a constexpr sampler", Some(description.state));
        if let Some(range) = if description.has_mip_filter {
            description.level_range
        } else {
            Some([0.0; 2])
        } {
            self.0.borrow_mut().insert(sampler, range);
        }
        Ok(Value::new(ty.clone(), [cx.builder.handle(sampler.into())]))
    }

    /// The level that a sampler reads when it is asked for this one.
    pub(super) fn clamp_level(&self, cx: &mut Lowering, sampler: Target, level: ir::Value) -> ir::Value {
        let range = sampler
            .fixed()
            .and_then(|sampler| self.0.borrow().get(&sampler).copied());
        match range.map(|range| range.map(|limit| cx.builder.constant_like(level, limit))) {
            Some([least, greatest]) if least == greatest => least,
            Some([least, greatest]) => cx.builder.clamp(level, least, greatest),
            None => level,
        }
    }
}
