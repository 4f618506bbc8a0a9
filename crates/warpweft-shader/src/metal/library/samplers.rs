//! `constexpr sampler`.

use std::cell::RefCell;

use warpweft_ir::{self as ir, Builder, CompareOp, Filter, ResourceId, SamplerState, Scalar, Target, Wrap};

use crate::limits::MAX_SAMPLERS;
use crate::semantic::{Lowering, Operand, Result, Type, Value};

/// The samplers that a kernel's source describes, where they treat levels in ways that the IR's do not.
#[derive(Default)]
pub struct Samplers(RefCell<Vec<Levels>>);

/// What one sampler does with the level that it is asked for.
#[derive(Clone, Copy)]
struct Levels {
    description: Description,
    sampler: ResourceId,
    /// The sampler that serves above level 0, if `min_filter` is not `mag_filter`.
    minifier: Option<ResourceId>,
}

/// A sampler, as its options arrive. Each option's number is its place in the header's enum.
#[derive(Clone, Copy, Default, PartialEq)]
struct Description {
    state: SamplerState,
    min_filter: Filter,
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
            "filter" => (self.state.filter, self.min_filter) = (filter()?, filter()?),
            "mag_filter" => self.state.filter = filter()?,
            "min_filter" => self.min_filter = filter()?,
            // Without derivatives a kernel has no anisotropy.
            "max_anisotropy" => {}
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
        let sampler = self.declare(cx, description)?;
        Ok(Value::new(ty.clone(), [cx.builder.handle(sampler.into())]))
    }

    /// The resource of a sampler, which all with its description share.
    fn declare(&self, cx: &mut Lowering, description: Description) -> Result<ResourceId> {
        let mut known = self.0.borrow_mut();
        if let Some(levels) = known.iter().find(|levels| levels.description == description) {
            return Ok(levels.sampler);
        }
        if known.len() == MAX_SAMPLERS {
            return Err(cx.error(format!(
                "the number of different samplers is past the limit of {MAX_SAMPLERS}"
            )));
        }
        let mut declare = |filter| {
            let state = SamplerState {
                filter,
                ..description.state
            };
            cx.builder.sampler("a constexpr sampler", Some(state))
        };
        let sampler = declare(description.state.filter);
        let minifier =
            (description.min_filter != description.state.filter).then(|| declare(description.min_filter));
        known.push(Levels {
            description,
            sampler,
            minifier,
        });
        Ok(sampler)
    }

    /// The sampler and the level that serve when a sampler is asked for a level, or for none.
    pub(super) fn resolve(
        &self,
        cx: &mut Lowering,
        sampler: Target,
        asked: Option<ir::Value>,
    ) -> (Target, Option<ir::Value>) {
        let (builder, known) = (&mut cx.builder, self.0.borrow());
        let candidates: Vec<_> = known
            .iter()
            .filter(|levels| sampler.fixed().is_none_or(|id| id == levels.sampler))
            .filter(|levels| {
                asked.is_some()
                    || levels
                        .description
                        .level_range
                        .is_some_and(|[least, _]| least > 0.0)
            })
            .collect();
        if candidates.is_empty() {
            return (sampler, asked);
        }
        let (given, asked) = (
            builder.handle(sampler),
            asked.unwrap_or_else(|| builder.zero(Scalar::F32)),
        );
        let (mut handle, mut level) = (given, asked);
        for levels in candidates {
            let (own_handle, own_level) = levels.resolve(builder, asked);
            let id = builder.handle(levels.sampler.into());
            let is_this = builder.eq(given, id);
            handle = builder.select(is_this, own_handle, handle);
            level = builder.select(is_this, own_level, level);
        }
        (builder.target(handle), Some(level))
    }
}

impl Levels {
    /// The handle of the sampler that serves, and its level.
    fn resolve(self, builder: &mut Builder, asked: ir::Value) -> (ir::Value, ir::Value) {
        let level = match self
            .description
            .level_range
            .map(|range| range.map(|limit| builder.constant_like(asked, limit)))
        {
            Some([least, greatest]) if least == greatest => least,
            Some([least, greatest]) => builder.clamp(asked, least, greatest),
            None => asked,
        };
        let (mut handle, base) = (builder.handle(self.sampler.into()), builder.zero(Scalar::F32));
        if let Some(minifier) = self.minifier {
            let (minifies, minifier) = (builder.gt(level, base), builder.handle(minifier.into()));
            handle = builder.select(minifies, minifier, handle);
        }
        (
            handle,
            if self.description.has_mip_filter {
                level
            } else {
                base
            },
        )
    }
}
