//! What a job's formulas come to at one moment of its run.

use anyhow::{Context, Result, bail};
use warpweft::Number;

use super::Job;
use super::formula::{Formula, Leaf};
use super::resource::Resource;
use super::scope::{Meaning, ScopeId, Setting};
use super::syntax::Triple;
use crate::data::number;

pub struct Values<'a> {
    pub job: &'a Job,
    indices: &'a [u64],
    /// None for one that is still to be made.
    resources: Box<dyn Fn(usize) -> Option<&'a Resource> + 'a>,
}

impl<'a> Values<'a> {
    pub fn new(
        job: &'a Job,
        indices: &'a [u64],
        resources: impl Fn(usize) -> Option<&'a Resource> + 'a,
    ) -> Self {
        Self {
            job,
            indices,
            resources: Box::new(resources),
        }
    }

    pub fn of_setting(&self, setting: Setting) -> Result<Vec<Number>> {
        let name = self.job.scopes.name(setting);
        self.setting(setting, &[]).with_context(|| format!("`{name}`"))
    }

    /// One number that counts something.
    pub fn count<T: TryFrom<i128>>(&self, formula: &Formula, scope: ScopeId) -> Result<T> {
        match <[T; 1]>::try_from(self.counts(formula, scope)?) {
            Ok([count]) => Ok(count),
            Err(counts) => bail!("expected one number, not {}", counts.len()),
        }
    }

    pub fn counts<T: TryFrom<i128>>(&self, formula: &Formula, scope: ScopeId) -> Result<Vec<T>> {
        let count = |number: Number| {
            let Ok(integer) = number::whole(number) else {
                bail!(
                    "`{formula}` gives {number}, which is not a whole number: round it with `ceil` or `floor`"
                );
            };
            let count = T::try_from(integer).ok().filter(|_| integer >= 0);
            let fault = if integer < 0 { "negative" } else { "too large" };
            count.with_context(|| format!("`{formula}` gives {integer}, which is {fault}"))
        };
        self.evaluate(formula, scope, &[])?
            .into_iter()
            .map(count)
            .collect()
    }

    pub fn triple(&self, formula: &Formula, scope: ScopeId) -> Result<[u32; 3]> {
        Ok(Triple::new(&self.counts(formula, scope)?)?.0)
    }

    fn setting(&self, setting: Setting, open: &[Setting]) -> Result<Vec<Number>> {
        match setting {
            Setting::Index(index) => Ok(vec![self.indices[index].into()]),
            Setting::Constant(scope, at) => {
                let constant = &self.job.scopes[scope].constants[at];
                self.evaluate(&constant.value, constant.scope, &[open, &[setting]].concat())
            }
        }
    }

    fn evaluate(&self, formula: &Formula, scope: ScopeId, open: &[Setting]) -> Result<Vec<Number>> {
        let scopes = &self.job.scopes;
        formula.evaluate(&mut |leaf| match leaf {
            Leaf::Name(name) => match scopes.look_up(name, scope, open)? {
                Meaning::Number(number) => Ok(vec![number]),
                Meaning::Setting(setting, None) => self.setting(setting, open),
                Meaning::Setting(setting, Some(at)) => {
                    let numbers = self.setting(setting, open)?;
                    let lack = || format!("there is no `{name}` in a list of {}", numbers.len());
                    Ok(vec![*numbers.get(at).with_context(lack)?])
                }
            },
            Leaf::Measure(measure, name) => {
                let resource = (self.resources)(self.job.find(scopes.resource(scope, name))?);
                let resource = resource.with_context(|| format!("the size of `{name}` depends on itself"))?;
                let lengths = resource.measure(*measure).with_context(|| format!("`{name}`"))?;
                Ok(lengths.into_iter().map(Number::from).collect())
            }
        })
    }
}
