//! Which constants, indices and resources a part of a job sees.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use warpweft::Number;

use super::formula::{Formula, Leaf, Measure};
use super::syntax::root_of;
use super::{Job, Origin};
use crate::data::names;

/// The longest chain of constants that are defined by one another.
const MAX_DEPTH: usize = 24;

/// An index into [`Scopes`]. The default is the top of the job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ScopeId(usize);

/// A job file, or a step. What it sets holds for all that is inside it.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    parent: Option<ScopeId>,
    /// The scope of the file that it is written in.
    file: ScopeId,
    /// A later one wins.
    pub constants: Vec<Constant>,
    /// For a file, the indices of all its steps.
    indices: Vec<usize>,
    /// For a job that is a step, the outermost job's name for each of its resources.
    pub aliases: BTreeMap<String, String>,
}

#[derive(Clone, Debug)]
pub struct Constant {
    /// Such as `Count` or `light.colour`.
    pub name: String,
    pub value: Formula,
    /// Where the names in the formula are looked up.
    pub scope: ScopeId,
    pub origin: Origin,
}

/// A name that steps count their repetitions in.
#[derive(Clone, Debug)]
struct Index {
    name: String,
    file: ScopeId,
    /// The first such step.
    origin: Origin,
}

/// What gives a constant of a kernel, or a name in a formula, its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Setting {
    /// One of a scope's constants.
    Constant(ScopeId, usize),
    /// The number of an index.
    Index(usize),
}

#[derive(Clone, Debug)]
pub struct Scopes {
    scopes: Vec<Scope>,
    indices: Vec<Index>,
}

impl Default for Scopes {
    fn default() -> Self {
        Self {
            scopes: vec![Scope::default()],
            indices: Vec::new(),
        }
    }
}

impl std::ops::Index<ScopeId> for Scopes {
    type Output = Scope;

    fn index(&self, id: ScopeId) -> &Scope {
        &self.scopes[id.0]
    }
}

impl Scopes {
    pub const TOP: ScopeId = ScopeId(0);

    pub fn add_step(&mut self, parent: ScopeId) -> ScopeId {
        self.scopes.push(Scope {
            parent: Some(parent),
            file: self[parent].file,
            ..Scope::default()
        });
        ScopeId(self.scopes.len() - 1)
    }

    pub fn add_file(&mut self, parent: ScopeId, aliases: BTreeMap<String, String>) -> ScopeId {
        let file = ScopeId(self.scopes.len());
        self.scopes.push(Scope {
            parent: Some(parent),
            file,
            aliases,
            ..Scope::default()
        });
        file
    }

    pub fn set(&mut self, scope: ScopeId, constant: Constant) {
        self.scopes[scope.0].constants.push(constant);
    }

    /// Gives a constant numbers that no file holds.
    pub fn set_numbers(&mut self, scope: ScopeId, name: &str, numbers: &[Number]) {
        let constant = Constant {
            name: name.to_owned(),
            value: numbers.to_vec().into(),
            scope,
            origin: Origin::default(),
        };
        self.set(scope, constant);
    }

    /// Gives a constant numbers in every step. Formulas in steps stay, if they can follow the job's own constant.
    pub fn replace(&mut self, name: &str, numbers: &[Number]) {
        let is_namesake = |constant: &Constant| root_of(&constant.name) == root_of(name);
        let is_at_top = self[Self::TOP].constants.iter().any(is_namesake);
        let is_replaced = |it: &Constant| is_namesake(it) && (it.value.plain().is_some() || !is_at_top);
        for scope in (0..self.scopes.len()).map(ScopeId) {
            let last = self[scope].constants.iter().rfind(|it| it.name == name);
            let stays = last.is_some_and(|it| !is_replaced(it));
            if scope == Self::TOP || (!stays && self[scope].constants.iter().any(is_replaced)) {
                self.set_numbers(scope, name, numbers);
            }
        }
    }

    /// The number of an index. All the steps of a file that count in one name share it.
    pub fn index(&mut self, scope: ScopeId, name: &str, origin: &Origin) -> usize {
        let file = self[scope].file;
        if let Some(&known) = self[file]
            .indices
            .iter()
            .find(|&&it| self.indices[it].name == name)
        {
            return known;
        }
        self.scopes[file.0].indices.push(self.indices.len());
        self.indices.push(Index {
            name: name.to_owned(),
            file,
            origin: origin.clone(),
        });
        self.indices.len() - 1
    }

    /// The indices as they are before any step has run.
    pub fn first_indices(&self) -> Vec<u64> {
        vec![0; self.indices.len()]
    }

    pub fn aliases(&self, scope: ScopeId) -> &BTreeMap<String, String> {
        &self[self[scope].file].aliases
    }

    /// The outermost job's name for a resource.
    pub fn resource<'a>(&'a self, scope: ScopeId, name: &'a str) -> &'a str {
        self.aliases(scope).get(name).map_or(name, String::as_str)
    }

    pub fn constant(&self, setting: Setting) -> Option<&Constant> {
        match setting {
            Setting::Constant(scope, at) => Some(&self[scope].constants[at]),
            Setting::Index(_) => None,
        }
    }

    pub fn name(&self, setting: Setting) -> &str {
        match setting {
            Setting::Constant(scope, at) => &self[scope].constants[at].name,
            Setting::Index(index) => &self.indices[index].name,
        }
    }

    pub fn origin(&self, setting: Setting) -> &Origin {
        match setting {
            Setting::Constant(scope, at) => &self[scope].constants[at].origin,
            Setting::Index(index) => &self.indices[index].origin,
        }
    }

    /// The scope that a setting holds for.
    pub fn owner(&self, setting: Setting) -> ScopeId {
        match setting {
            Setting::Constant(scope, _) => scope,
            Setting::Index(index) => self.indices[index].file,
        }
    }

    pub fn settings(&self) -> impl Iterator<Item = Setting> {
        let constants = (0..self.scopes.len()).flat_map(|scope| self.constants_of(ScopeId(scope)));
        constants.chain((0..self.indices.len()).map(Setting::Index))
    }

    fn constants_of(&self, scope: ScopeId) -> impl DoubleEndedIterator<Item = Setting> + use<> {
        (0..self[scope].constants.len()).map(move |at| Setting::Constant(scope, at))
    }

    fn indices_of(&self, scope: ScopeId) -> impl Iterator<Item = Setting> {
        self[scope].indices.iter().map(|&index| Setting::Index(index))
    }

    /// A scope and those around it, from the inside out.
    pub fn chain(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |&inner| self[inner].parent)
    }

    /// What a scope sees, with the winners first: a file's indices, then its constants from the inside out, and
    /// then those of the job that it is a step of.
    pub fn visible(&self, scope: ScopeId) -> impl Iterator<Item = Setting> {
        let mut file = None;
        self.chain(scope).flat_map(move |scope| {
            let is_entered = file.replace(self[scope].file) != Some(self[scope].file);
            let indices = self.indices_of(self[scope].file).filter(move |_| is_entered);
            indices.chain(self.constants_of(scope).rev())
        })
    }

    /// What a name in a formula stands for. Those that are being worked out are passed over, so a step can
    /// define `Count` by the job's `Count`.
    pub fn look_up(&self, name: &str, scope: ScopeId, open: &[Setting]) -> Result<Meaning> {
        if open.len() > MAX_DEPTH {
            bail!("more than {MAX_DEPTH} constants are defined by one another");
        }
        let split = split_component(name);
        let meaning = |setting| match self.name(setting) {
            own if own == name => Some(Meaning::Setting(setting, None)),
            own => split
                .filter(|it| it.0 == own)
                .map(|it| Meaning::Setting(setting, Some(it.1))),
        };
        if let Some(found) = self
            .visible(scope)
            .filter(|it| !open.contains(it))
            .find_map(meaning)
        {
            return Ok(found);
        } else if self.visible(scope).any(|setting| meaning(setting).is_some()) {
            bail!("`{name}` is defined by itself");
        } else if name.eq_ignore_ascii_case("pi") {
            return Ok(Meaning::Number(std::f64::consts::PI.into()));
        }
        let hint = names::suggest(name, self.visible(scope).map(|setting| self.name(setting)));
        bail!("no constant or index is named `{name}`: {hint}")
    }
}

pub enum Meaning {
    /// All of its numbers, or one.
    Setting(Setting, Option<usize>),
    Number(Number),
}

/// `Size.y` or `Size[1]`, as `Size` and 1.
fn split_component(name: &str) -> Option<(&str, usize)> {
    if let Some(indexed) = name.strip_suffix(']') {
        let (list, index) = indexed.rsplit_once('[')?;
        return Some((list, index.parse().ok()?));
    }
    let (list, letter) = name.rsplit_once('.')?;
    Some((list, ["x", "y", "z", "w"].iter().position(|&it| it == letter)?))
}

/// All that formulas depend on, through any chain of constants.
#[derive(Default)]
pub struct Dependencies {
    pub settings: Vec<Setting>,
    /// With indices into the job's resources.
    pub measures: Vec<(Measure, usize)>,
}

impl Dependencies {
    /// Fails for a name that means nothing.
    pub fn of(job: &Job, formula: &Formula, scope: ScopeId) -> Result<Self> {
        let mut found = Self::default();
        found.add(job, formula, scope, &[]).map(|()| found)
    }

    pub fn of_setting(job: &Job, setting: Setting) -> Result<Self> {
        let mut found = Self::default();
        match job.scopes.constant(setting) {
            Some(constant) => found.add(job, &constant.value, constant.scope, &[setting])?,
            None => found.settings.push(setting),
        }
        Ok(found)
    }

    fn add(&mut self, job: &Job, formula: &Formula, scope: ScopeId, open: &[Setting]) -> Result<()> {
        for leaf in formula.leaves() {
            let name = match leaf {
                Leaf::Name(name) => name,
                Leaf::Measure(measure, name) => {
                    self.measures
                        .push((*measure, job.find(job.scopes.resource(scope, name))?));
                    continue;
                }
            };
            let meaning = job.scopes.look_up(name, scope, open);
            if meaning.is_err() && job.position(job.scopes.resource(scope, name)).is_some() {
                bail!("`{name}` is a resource: write `len({name})` or `size({name})`");
            }
            if let Meaning::Setting(setting, _) = meaning?
                && !self.settings.contains(&setting)
            {
                self.settings.push(setting);
                if let Some(constant) = job.scopes.constant(setting) {
                    self.add(job, &constant.value, constant.scope, &[open, &[setting]].concat())?;
                }
            }
        }
        Ok(())
    }

    /// Whether the value is known only as the steps run.
    pub fn follow_the_run(&self) -> bool {
        self.settings
            .iter()
            .any(|setting| matches!(setting, Setting::Index(_)))
            || self
                .measures
                .iter()
                .any(|&(measure, _)| measure == Measure::Counter)
    }
}
