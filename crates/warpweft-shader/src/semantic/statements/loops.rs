//! `for`, `while` and `do`.

use warpweft_ir::{self as ir, Label};

use super::{Flow, Jump, Jumps};
use crate::semantic::{Lowering, Result};
use crate::syntax::ast::{Expr, Stmt};

/// The parts of a loop, in the order in which they run.
struct Loop<'a> {
    test_before: Option<&'a Expr>,
    body: &'a Stmt,
    step: Option<&'a Expr>,
    test_after: Option<&'a Expr>,
}

impl<'a> Lowering<'a> {
    pub(super) fn for_loop(
        &mut self,
        init: Option<&'a Stmt>,
        condition: Option<&'a Expr>,
        step: Option<&'a Expr>,
        body: &'a Stmt,
    ) -> Result<Flow> {
        let lower = |cx: &mut Self| {
            init.map(|init| cx.statement(init)).transpose()?;
            cx.repeat(&Loop {
                test_before: condition,
                body,
                step,
                test_after: None,
            })
        };
        if self.rules.leaks_loop_variables {
            lower(self)
        } else {
            self.in_block(lower)
        }
    }

    pub(super) fn while_loop(&mut self, condition: &'a Expr, body: &'a Stmt) -> Result<Flow> {
        self.repeat(&Loop {
            test_before: Some(condition),
            body,
            step: None,
            test_after: None,
        })
    }

    pub(super) fn do_loop(&mut self, body: &'a Stmt, condition: &'a Expr) -> Result<Flow> {
        self.repeat(&Loop {
            test_before: None,
            body,
            step: None,
            test_after: Some(condition),
        })
    }

    fn repeat(&mut self, parts: &Loop<'a>) -> Result<Flow> {
        self.repeat_rounds(|cx, exit| cx.iteration(parts, exit))
    }

    /// A loop of rounds such as [`iteration`](Self::iteration).
    pub(super) fn repeat_rounds(
        &mut self,
        round: impl Fn(&mut Self, Option<Label>) -> Result<Option<Flow>>,
    ) -> Result<Flow> {
        if self.is_compile_time() {
            loop {
                if let Some(flow) = round(self, None)? {
                    return Ok(flow);
                }
            }
        }
        let (exit, _) = self.builder.begin_loop(&[]);
        let result = round(self, Some(exit));
        self.builder.end_loop(&[]);
        result.map(|_| Flow::Next)
    }

    /// One round. Without an `exit` it runs in the compiler, and gives the loop's flow once that has ended.
    fn iteration(&mut self, parts: &Loop<'a>, exit: Option<Label>) -> Result<Option<Flow>> {
        if !self.goes_on(parts.test_before, exit)? {
            return Ok(Some(Flow::Next));
        }
        if let Some(flow) = self.loop_body(parts.body, exit)? {
            return Ok(Some(flow));
        }
        parts.step.map(|step| self.expression(step)).transpose()?;
        Ok((!self.goes_on(parts.test_after, exit)?).then_some(Flow::Next))
    }

    /// Tests a loop's condition, and says whether what follows can run.
    fn goes_on(&mut self, test: Option<&'a Expr>, exit: Option<Label>) -> Result<bool> {
        let Some(test) = test else { return Ok(true) };
        let condition = self.condition(test)?;
        self.goes_on_if(condition, exit)
    }

    pub(super) fn goes_on_if(&mut self, condition: ir::Value, exit: Option<Label>) -> Result<bool> {
        let known = self.known_truth(condition)?;
        let Some(exit) = exit else {
            return Ok(known == Some(true));
        };
        match known {
            Some(true) => {}
            Some(false) => self.builder.break_to(exit, &[]),
            None => self.builder.break_unless(condition, exit, &[]),
        }
        Ok(known != Some(false))
    }

    /// Gives the loop's flow, if it runs in the compiler and the body ended it.
    pub(super) fn loop_body(&mut self, body: &'a Stmt, exit: Option<Label>) -> Result<Option<Flow>> {
        let Some(exit) = exit else {
            let jumps = Jumps {
                on_break: Jump::Interpreted,
                on_continue: Jump::Interpreted,
            };
            return Ok(match self.with_jumps(jumps, |cx| cx.substatement(body))? {
                Flow::Next | Flow::Continue => None,
                Flow::Break => Some(Flow::Next),
                Flow::Return => Some(Flow::Return),
            });
        };
        let round = self.builder.begin_scope();
        let jumps = Jumps {
            on_break: Jump::Leave(exit),
            on_continue: Jump::Leave(round),
        };
        let result = self.with_jumps(jumps, |cx| cx.substatement(body));
        self.builder.end_scope(&[]);
        result.map(|_| None)
    }
}
