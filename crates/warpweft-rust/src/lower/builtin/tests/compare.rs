//! One function, on the host and in the interpreter.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use warpweft_backend::{Binding, Command, Launch, Threads};
use warpweft_ir::{Constant, Extent, Grid, Scalar, SlotKey, Specialisation};

use super::samples::{Random, Range, name_of, numbers};
use crate::data::{GpuData, KernelType, Type};
use crate::lower::{Entry, Input, lower};
use crate::quotation::{Function, Target, Witness};

const CALLS_PER_RANGE: usize = 48;

/// Functions that the host's library rounds differently.
const ROUNDED: &str = "exp exp2 exp_m1 ln ln_1p log log2 log10 powf cbrt hypot sin cos sin_cos tan asin \
    acos atan atan2 sinh cosh tanh asinh acosh atanh to_angle";

/// Formulas that glam orders differently, or that build on rounded functions.
const REORDERED: &str = "determinant mul_quat slerp angle_between angle_to from_angle from_scale_angle \
    from_scale_angle_translation from_angle_translation from_rotation_x from_rotation_y from_rotation_z from_axis_angle \
    from_scaled_axis rotate_angle rotate_x rotate_y rotate_z";

/// Those in which a step of the host's overflows for other large numbers than one of the kernel's.
const OVERFLOWING: &str = "determinant mul_quat asinh acosh";

type Host = dyn Fn(&[Vec<u8>]) -> Vec<u8>;

pub struct Case {
    /// None for a free function, whose name is its path.
    pub owner: Option<fn() -> Type>,
    pub name: &'static str,
    parameters: Vec<Type>,
    result: fn() -> Type,
    host: Box<Host>,
}

/// A parameter of a host function. `Form` keeps the implementations apart.
pub trait Parameter<Form> {
    type Stored: GpuData;

    fn pass(stored: Self::Stored) -> Self;
}

impl<T: GpuData> Parameter<T> for T {
    type Stored = T;

    fn pass(stored: T) -> Self {
        stored
    }
}

impl<T: GpuData> Parameter<()> for &'static T {
    type Stored = T;

    fn pass(stored: T) -> Self {
        Box::leak(Box::new(stored))
    }
}

impl<T: GpuData> Parameter<()> for &'static [T] {
    type Stored = [T; 5];

    fn pass(stored: [T; 5]) -> Self {
        Box::leak(Box::new(stored))
    }
}

pub trait HostFunction<Forms> {
    fn case(self, owner: Option<fn() -> Type>, name: &'static str) -> Case;
}

macro_rules! host_functions {
    ($($($parameter:ident $form:ident $index:literal),*;)*) => {$(
        impl<R: KernelType + 'static, $($parameter: Parameter<$form> + 'static, $form),*>
            HostFunction<($($form,)*)> for fn($($parameter),*) -> R
        {
            fn case(self, owner: Option<fn() -> Type>, name: &'static str) -> Case {
                let host = move |arguments: &[Vec<u8>]| {
                    let result = self($($parameter::pass(GpuData::read_device_bytes(&arguments[$index]).unwrap())),*);
                    result.to_host_value().unwrap().bytes
                };
                let parameters = vec![$($parameter::Stored::describe()),*];
                Case { owner, name, parameters, result: R::describe, host: Box::new(host) }
            }
        }
    )*};
}

host_functions! {
    A V 0;
    A V 0, B W 1;
    A V 0, B W 1, C X 2;
    A V 0, B W 1, C X 2, D Y 3;
    A V 0, B W 1, C X 2, D Y 3, E Z 4;
}

impl Case {
    /// The host's result, unless it panics.
    fn on_host(&self, arguments: &[Vec<u8>]) -> Option<Vec<u8>> {
        thread_local!(static IS_QUIET: Cell<bool> = const { Cell::new(false) });
        static HOOK: Once = Once::new();
        HOOK.call_once(|| {
            let report = panic::take_hook();
            panic::set_hook(Box::new(move |info| {
                if !IS_QUIET.get() {
                    report(info);
                }
            }));
        });
        IS_QUIET.set(true);
        let result = panic::catch_unwind(AssertUnwindSafe(|| (self.host)(arguments)));
        IS_QUIET.set(false);
        result.ok()
    }

    /// The quotation of `|id, results, a, b, ..| results[id] = function(a[id], b[id], ..)`.
    fn quotation(&self) -> Function {
        let element = |local: usize| format!("1 1 Index 1 1 Local {local} 1 1 Local 0 _");
        let locals = 2..self.parameters.len() + 2;
        let parameters: String = (0..locals.end)
            .map(|local| format!("Capture {local} 'p "))
            .collect();
        let arguments: String = locals.map(|local| element(local) + " ").collect();
        let (name, result) = (self.name, element(1));
        let call = |last: &str| format!("1 1 Call 1 1 Function '{name} 0 [ {arguments}{last}]");
        let is_operator = name.starts_with(char::is_uppercase);
        let body = match name {
            _ if is_operator => format!("1 1 Assign {result} 1 1 Binary {name} 0 {}", arguments.trim_end()),
            "write_to_slice" => call(&format!("1 1 Borrow true {result} ")),
            "map" => {
                let is_float = (self.result)().number().is_some_and(Scalar::is_float);
                let body = format!("1 1 Unary {} _ 1 1 Local 9", if is_float { "Neg" } else { "Not" });
                let closure = format!("1 1 Closure [ Capture 9 'p ] _ false _ {body} [ ] [ ] ");
                format!("1 1 Assign {result} {}", call(&closure))
            }
            _ => format!("1 1 Assign {result} {}", call("")),
        };
        let tree = format!("Absent [ {parameters}] _ false _ {body}").leak();
        let witness = match self.owner {
            Some(owner) if is_operator => Witness::Primitive(owner),
            Some(_) => Witness::Method(Target::Builtin(self.result), self.owner),
            None => Witness::Function(Target::Builtin(self.result), name),
        };
        Function::new(name, file!(), module_path!(), tree, &[witness])
    }

    /// The results of all `calls`, one after another.
    fn in_kernel(&self, calls: &[&[Vec<u8>]]) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
        let results = Type::mutable_reference(Type::slice((self.result)()));
        let arguments = self
            .parameters
            .iter()
            .map(|ty| Type::reference(Type::slice(ty.clone())));
        let kernel = lower(Entry {
            name: self.name.into(),
            function: self.quotation(),
            id: usize::describe(),
            group_size: Some([16, 1, 1]),
            inputs: [results]
                .into_iter()
                .chain(arguments)
                .map(Input::Launch)
                .collect(),
        })?;

        let device = warpweft_checked::open(warpweft_checked::Options::unchecked());
        let mut results = vec![0; calls.len() * (self.result)().size];
        let columns = (0..self.parameters.len())
            .map(|index| calls.iter().flat_map(|call| call[index].clone()).collect());
        let mut bindings = Vec::new();
        for bytes in [results.clone()].into_iter().chain(columns) {
            let (memory, extent) = (
                device.allocate(bytes.len() as u64)?,
                Extent::buffer(bytes.len() as u64),
            );
            device.write(&memory, 0, &bytes)?;
            bindings.push(Binding { memory, extent });
        }
        let specialisation = Specialisation {
            slots: (0..bindings.len()).map(|_| SlotKey::default()).collect(),
            ..Specialisation::default()
        };
        device.submit(&Command::Launch(Launch {
            program: &device.compile(&kernel, &specialisation)?,
            threads: Threads::Direct(Grid::of_threads([calls.len() as u32, 1, 1])),
            bindings: &bindings,
            uniforms: &[],
        }))?;
        device.read(&bindings[0].memory, 0, &mut results)?;
        Ok(results)
    }

    fn is_among(&self, names: &str) -> bool {
        names.split_whitespace().any(|name| name == self.name)
    }

    fn agree(&self, expected: Constant, found: Constant) -> bool {
        if expected == found || !expected.ty.is_float() {
            return expected == found;
        }
        let precision = if expected.ty == Scalar::F64 { 1e-13 } else { 2e-6 };
        let (expected, found) = (expected.as_f64(), found.as_f64());
        let tolerance = match self.name {
            _ if self.is_among(ROUNDED) => precision * expected.abs().max(1e-37),
            _ if self.is_among(REORDERED) => 10.0 * precision * expected.abs().max(1.0),
            // The host may give either zero.
            "min" | "max" => f64::MIN_POSITIVE,
            _ => 0.0,
        };
        (expected.is_nan() && found.is_nan()) || (expected - found).abs() < tolerance
    }
}

/// The first call for which a kernel's result is not the host's.
pub fn difference(case: &Case) -> Option<String> {
    let mut random = Random(1);
    let mut calls = Vec::new();
    let ranges = [Range::Tame, Range::Unit, Range::Awkward].into_iter();
    for range in ranges.filter(|&range| range != Range::Awkward || !case.is_among(OVERFLOWING)) {
        for _ in 0..CALLS_PER_RANGE {
            let arguments: Vec<_> = case.parameters.iter().map(|ty| random.value(ty, range)).collect();
            calls.extend(case.on_host(&arguments).map(|result| (arguments, result)));
        }
    }
    let owner = case
        .owner
        .map(|owner| name_of(&owner()) + "::")
        .unwrap_or_default();
    let name = format!("{owner}{}", case.name);
    if calls.is_empty() {
        return Some(format!("{name} always panics on the host"));
    }

    let arguments: Vec<_> = calls.iter().map(|(arguments, _)| &arguments[..]).collect();
    let (ty, results) = match case.in_kernel(&arguments) {
        Ok(results) => ((case.result)(), results),
        Err(error) => return Some(format!("{name}: {error}")),
    };
    calls
        .iter()
        .zip(results.chunks(ty.size))
        .find_map(|((arguments, expected), found)| {
            let (expected, found) = (numbers(&ty, expected), numbers(&ty, found));
            if expected
                .iter()
                .zip(&found)
                .all(|(&expected, &found)| case.agree(expected, found))
            {
                return None;
            }
            let text =
                |numbers: &[Constant]| Vec::from_iter(numbers.iter().map(Constant::to_string)).join(" ");
            let arguments = case
                .parameters
                .iter()
                .zip(arguments)
                .map(|(ty, bytes)| text(&numbers(ty, bytes)));
            let arguments = Vec::from_iter(arguments).join(", ");
            Some(format!(
                "{name}({arguments}) is {}, not {}",
                text(&found),
                text(&expected)
            ))
        })
}
