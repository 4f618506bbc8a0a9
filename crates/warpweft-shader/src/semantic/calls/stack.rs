//! The calls that are being inlined.

use std::rc::Rc;

use warpweft_ir::Label;

use super::Instances;
use super::tail_calls::CallLoop;
use crate::diagnostic::Diagnostic;
use crate::semantic::statements::{Jumps, Paths};
use crate::semantic::{Lvalue, Operand, Qualified, ScopeId, Usage, comma_list};
use crate::source::Span;
use crate::syntax::ast;

/// The most calls that an error in a template is traced through.
const SHOWN_CALLS: usize = 3;

pub struct CallStack<'a> {
    /// The function that is being lowered.
    pub top: Frame<'a>,
    pub(super) callers: Vec<Frame<'a>>,
    /// The recursive functions that are being inlined as loops.
    pub(super) loops: Vec<CallLoop>,
}

impl<'a> CallStack<'a> {
    pub fn new(top: Frame<'a>) -> Self {
        Self {
            top,
            callers: Vec::new(),
            loops: Vec::new(),
        }
    }

    pub(super) fn push(&mut self, frame: Frame<'a>) {
        self.callers.push(std::mem::replace(&mut self.top, frame));
    }

    pub(super) fn pop(&mut self) -> Frame<'a> {
        let caller = self.callers.pop().expect("each pop follows a push");
        std::mem::replace(&mut self.top, caller)
    }

    /// Innermost first.
    pub(super) fn frames(&self) -> impl Iterator<Item = &Frame<'a>> {
        std::iter::once(&self.top).chain(self.callers.iter().rev())
    }

    pub(super) fn is_inlining(&self, instance: usize) -> bool {
        self.frames().any(|frame| frame.instance == Some(instance))
    }

    /// Shows which calls led to an error in a template, whose text alone does not tell.
    pub fn with_trail(&self, mut error: Diagnostic, instances: &Instances) -> Diagnostic {
        let calls = self
            .frames()
            .map_while(|frame| Some((frame.call, instances.get(frame.instance?))));
        for (call, instance) in calls
            .take_while(|(_, its)| !its.arguments.is_empty())
            .take(SHOWN_CALLS)
        {
            let arguments = comma_list(&instance.arguments);
            error = error.with_label(call, format!("in `{}<{arguments}>`", instance.name()));
        }
        error
    }
}

/// One call that is being inlined.
#[derive(Default)]
pub struct Frame<'a> {
    pub instance: Option<usize>,
    pub usage: Rc<Usage<'a>>,
    pub this: Option<Lvalue>,
    /// Where the function's definition ends. It does not see what is declared later.
    pub position: usize,
    pub jumps: Jumps,
    pub paths: Paths,
    /// The expression of the latest statement that does nothing with its value.
    pub discarded: Option<Span>,
    /// Holds the parameters.
    pub(super) scope: ScopeId,
    pub(super) body: Option<&'a ast::Block>,
    /// The callee of the innermost call that is being lowered.
    pub(super) calling: Option<&'a ast::Expr>,
    pub(super) exit: Exit,
    pub(super) call: Span,
    /// The result's type, once it is known, and how it is written.
    pub(super) result: Option<Qualified>,
    pub(super) written_result: Option<&'a ast::Type>,
    /// The builder's depth at the top of the body.
    pub(super) depth: usize,
    pub(super) has_left_early: bool,
    /// The result, if the body has one way out. It needs no trip through the IR, and so may be an lvalue.
    pub(super) only_result: Option<Operand>,
}

/// Where `return` leads.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Exit {
    #[default]
    EndOfKernel,
    Caller(Label),
}

impl<'a> Frame<'a> {
    pub fn outside_functions(usage: Rc<Usage<'a>>, call: Span) -> Self {
        Self {
            usage,
            call,
            position: usize::MAX,
            ..Self::default()
        }
    }
}
