//! `for`, `while` and `do`.

use warpweft_ir::{self as ir, BinaryOp, Label};

use super::{Flow, Jump, Jumps};
use crate::semantic::{Lowering, Result};
use crate::syntax::ast::{Expr, Stmt, Variable};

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

    pub(super) fn range_loop(
        &mut self,
        variable: &'a Variable,
        range: &'a Expr,
        body: &'a Stmt,
    ) -> Result<Flow> {
        let range = self.expression(range)?;
        let length = self.range_length(&range)?;
        let visit = |cx: &mut Self, index: ir::Value, exit: Option<Label>| {
            cx.in_block(|cx| {
                cx.bind_range_element(variable, &range, index)?;
                cx.loop_body(body, exit)
            })
        };
        if self.is_compile_time() {
            for index in 0..length {
                let index = self.builder.constant(index);
                if let Some(flow) = visit(self, index, None)? {
                    return Ok(flow);
                }
            }
            return Ok(Flow::Next);
        }
        let (first, end) = (self.builder.constant(0u32), self.builder.constant(length));
        let (exit, index) = self.builder.begin_loop(&[first]);
        let goes_on = self.builder.lt(index[0], end);
        self.builder.break_unless(goes_on, exit, &[]);
        let result = visit(self, index[0], Some(exit));
        let next = self.builder.binary_with(BinaryOp::Add, index[0], 1);
        self.builder.end_loop(&[next]);
        result.map(|_| Flow::Next)
    }

    fn repeat(&mut self, parts: &Loop<'a>) -> Result<Flow> {
        if self.is_compile_time() {
            loop {
                if let Some(flow) = self.iteration(parts, None)? {
                    return Ok(flow);
                }
            }
        }
        let (exit, _) = self.builder.begin_loop(&[]);
        let result = self.iteration(parts, Some(exit));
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
        let Some(exit) = exit else { return self.holds(test) };
        let condition = self.condition(test)?;
        let known = self.known_truth(condition)?;
        match known {
            Some(true) => {}
            Some(false) => self.builder.break_to(exit, &[]),
            None => self.builder.break_unless(condition, exit, &[]),
        }
        Ok(known != Some(false))
    }

    /// Gives the loop's flow, if it runs in the compiler and the body ended it.
    fn loop_body(&mut self, body: &'a Stmt, exit: Option<Label>) -> Result<Option<Flow>> {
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
