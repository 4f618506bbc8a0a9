//! Blocks, branches, loops and closures.

use std::collections::BTreeSet;

use proc_macro2::Ident;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Block, Error, Expr, ExprClosure, ExprMacro, ExprMatch, Label, Lifetime, Local, Pat, Result, Stmt};

use super::tree::{self, list, node, optional};
use super::{Body, is_same_name, unsupported};

/// A loop or a labelled block.
pub(super) struct Target {
    label: Option<Lifetime>,
    number: usize,
    is_loop: bool,
    is_continued: bool,
}

impl Body {
    /// A block as an expression.
    pub(super) fn block(&mut self, block: &mut Block, label: Option<&Label>) -> Result<String> {
        let (variables, item_depth, glob_depth) = (self.scope.len(), self.items.len(), self.globs.len());
        let items: Vec<_> = block
            .stmts
            .iter()
            .filter(|statement| matches!(statement, Stmt::Item(_)))
            .collect();
        if !items.is_empty() {
            self.enter_items(items.iter().copied())?;
            self.items.push(quote!(#(#items)*));
        }
        let target = label.map(|label| self.enter(Some(label), false));

        let (mut statements, mut result, count) = (Vec::new(), None, block.stmts.len());
        for (index, statement) in block.stmts.iter_mut().enumerate() {
            if let Stmt::Macro(call) = statement {
                let expression = Expr::Macro(ExprMacro {
                    attrs: Vec::new(),
                    mac: call.mac.clone(),
                });
                *statement = Stmt::Expr(expression, call.semi_token);
            }
            match statement {
                Stmt::Local(local) => statements.push(self.declaration(local)?),
                Stmt::Expr(last, None) if index + 1 == count => result = Some(self.expression(last)?),
                Stmt::Expr(expression, _) => statements.push(node!("Evaluate", self.expression(expression)?)),
                Stmt::Item(_) | Stmt::Macro(_) => {}
            }
        }

        if target.is_some() {
            self.targets.pop();
        }
        self.scope.truncate(variables);
        self.items.truncate(item_depth);
        self.globs.truncate(glob_depth);
        let node = node!("Block", optional(target), list(statements), optional(result));
        Ok(tree::at(block.brace_token.span.open(), node))
    }

    fn declaration(&mut self, local: &mut Local) -> Result<String> {
        let is_array =
            (local.init.as_ref()).is_some_and(|init| matches!(*init.expr, Expr::Array(_) | Expr::Repeat(_)));
        let is_value = local.init.as_ref().is_some_and(|init| self.is_value(&init.expr));
        let value = self.optional_expression(local.init.as_mut().map(|init| &mut *init.expr))?;
        let otherwise = local
            .init
            .as_mut()
            .and_then(|init| init.diverge.as_mut())
            .map(|(_, block)| &mut **block);
        let is_refutable = otherwise.is_some();
        let otherwise = self.optional_expression(otherwise)?;
        let pattern = if is_refutable {
            self.pattern(&mut local.pat)?
        } else {
            self.irrefutable_pattern(&mut local.pat)?
        };
        let variable = self.bound_by(&local.pat).filter(|_| !is_refutable);
        self.slices.extend(variable.filter(|_| is_array));
        self.values.extend(variable.filter(|_| is_value));
        Ok(node!("Let", pattern, value, otherwise))
    }

    fn enter(&mut self, label: Option<&Label>, is_loop: bool) -> usize {
        let label = label.map(|label| label.name.clone());
        self.targets.push(Target {
            label,
            number: self.target_count,
            is_loop,
            is_continued: false,
        });
        self.target_count += 1;
        self.target_count - 1
    }

    /// Ends a loop with its body. Gives its number, whether it is ever continued, and the body.
    fn loop_body(&mut self, body: &mut Block) -> Result<String> {
        let body = self.block(body, None)?;
        let target = self.targets.pop().expect("the loop was entered");
        Ok(format!("{} {} {body}", target.number, target.is_continued))
    }

    fn target(&mut self, label: Option<&Lifetime>, keyword: impl ToTokens) -> Result<&mut Target> {
        let innermost = |is_same: fn(&Ident, &Ident) -> bool| {
            self.targets
                .iter()
                .rposition(|target| match (label, &target.label) {
                    (Some(label), Some(known)) => is_same(&known.ident, &label.ident),
                    (Some(_), None) => false,
                    (None, _) => target.is_loop,
                })
        };
        let position = innermost(is_same_name).or_else(|| innermost(Ident::eq));
        let target = position.map(|position| &mut self.targets[position]);
        target.ok_or_else(|| Error::new_spanned(keyword, "there is no such loop to leave"))
    }

    pub(super) fn control(&mut self, expression: &mut Expr) -> Result<String> {
        // What a `let` binds stays in scope for the rest of its condition, and the branch that follows.
        if let Expr::Let(test) = expression {
            let value = self.expression(&mut test.expr)?;
            return Ok(node!("Matches", self.pattern(&mut test.pat)?, value));
        }
        let variables = self.scope.len();
        let node = match expression {
            Expr::Block(block) => node!("Group", self.block(&mut block.block, block.label.as_ref())?),
            Expr::If(branch) => {
                let condition = self.expression(&mut branch.cond)?;
                let then = self.block(&mut branch.then_branch, None)?;
                self.scope.truncate(variables);
                let otherwise = branch.else_branch.as_mut().map(|(_, otherwise)| &mut **otherwise);
                node!("If", condition, then, self.optional_expression(otherwise)?)
            }
            Expr::Match(choice) => self.choice(choice)?,
            Expr::Loop(repeat) => {
                self.enter(repeat.label.as_ref(), true);
                node!("Loop", "_", self.loop_body(&mut repeat.body)?)
            }
            Expr::While(repeat) => {
                self.enter(repeat.label.as_ref(), true);
                node!(
                    "Loop",
                    self.expression(&mut repeat.cond)?,
                    self.loop_body(&mut repeat.body)?
                )
            }
            Expr::ForLoop(repeat) => {
                let sequence = self.expression(&mut repeat.expr)?;
                let witness = (!matches!(*repeat.expr, Expr::Range(_))).then(|| {
                    let span = repeat.in_token.span;
                    let phantom = self.tag(&mut repeat.expr, span);
                    self.iteration_witness(phantom, span)
                });
                let pattern = self.irrefutable_pattern(&mut repeat.pat)?;
                self.enter(repeat.label.as_ref(), true);
                node!(
                    "For",
                    pattern,
                    sequence,
                    optional(witness),
                    self.loop_body(&mut repeat.body)?
                )
            }
            Expr::Break(leave) => {
                let number = self.target(leave.label.as_ref(), leave.break_token)?.number;
                node!(
                    "Break",
                    number,
                    self.optional_expression(leave.expr.as_deref_mut())?
                )
            }
            Expr::Continue(next) => {
                let target = self.target(next.label.as_ref(), next.continue_token)?;
                target.is_continued = true;
                node!("Continue", target.number)
            }
            Expr::Return(leave) => {
                self.returns = true;
                node!("Return", self.optional_expression(leave.expr.as_deref_mut())?)
            }
            Expr::Try(attempt) => {
                self.returns = true;
                let (span, value) = (attempt.question_token.span, self.expression(&mut attempt.expr)?);
                let given = self.tag(&mut attempt.expr, span);
                let (output, inner) = (self.phantom(span), &attempt.expr);
                let copy =
                    quote_spanned!(span=> __ww::first(#inner, if false { return __ww::value(#output) }));
                *attempt.expr = Expr::Verbatim(copy);
                node!(
                    "Try",
                    value,
                    self.witness(quote_spanned!(span=> __ww::type_of(#output))),
                    self.witness(quote_spanned! {span=> {
                        use __ww::{ConvertedError as _, UnconvertedError as _};
                        __ww::Residual(#given, #output).__conversion()
                    }})
                )
            }
            Expr::Closure(closure) if closure.asyncness.is_none() => self.closure(closure)?,
            Expr::Unsafe(block) => return unsupported(block.unsafe_token, "`unsafe`"),
            Expr::Async(_) | Expr::Await(_) | Expr::Closure(_) => {
                return unsupported(expression, "`async` code");
            }
            Expr::RawAddr(_) => return unsupported(expression, "a raw pointer"),
            _ => return unsupported(expression, "this expression"),
        };
        self.scope.truncate(variables);
        Ok(node)
    }

    fn choice(&mut self, choice: &mut ExprMatch) -> Result<String> {
        let value = self.expression(&mut choice.expr)?;
        let mut arms = Vec::new();
        for arm in &mut choice.arms {
            let variables = self.scope.len();
            let (pattern, guard) = match &mut arm.pat {
                Pat::Guard(guarded) => (&mut *guarded.pat, Some(&mut *guarded.guard)),
                plain => (plain, None),
            };
            let (pattern, guard) = (self.pattern(pattern)?, self.optional_expression(guard)?);
            arms.push(format!("{pattern} {guard} {}", self.expression(&mut arm.body)?));
            arm.comma.get_or_insert_default();
            self.scope.truncate(variables);
        }
        Ok(node!("Match", value, list(arms)))
    }

    fn closure(&mut self, closure: &mut ExprClosure) -> Result<String> {
        let (outer_returns, outer_targets) = (
            std::mem::take(&mut self.returns),
            std::mem::take(&mut self.targets),
        );
        let (outer_locals, first_use) = (self.local_count, self.uses.len());
        let parameters = closure
            .inputs
            .iter_mut()
            .map(|input| self.irrefutable_pattern(input));
        let parameters = parameters.collect::<Result<Vec<_>>>()?;
        let body = self.expression(&mut closure.body)?;

        let uses = self.uses[first_use..]
            .iter()
            .filter(|used| used.local < outer_locals);
        let borrowed = uses.clone().filter(|_| closure.capture.is_none());
        let borrowed =
            BTreeSet::from_iter(borrowed.map(|used| format!("{} {}", used.local, list(&used.fields))));
        let (moved, stale_flag) = match closure.capture {
            Some(_) => (BTreeSet::from_iter(uses.map(|used| used.local)), None),
            None => (BTreeSet::new(), Some(self.borrower(uses.cloned().collect()))),
        };
        // As in the function's own inference copy, unreachable code escapes the borrow checker.
        let (span, copy) = (closure.inputs_end.span(), &closure.body);
        *closure.body = Expr::Verbatim(quote_spanned!(span=> { loop {}; #copy }));

        let returns = std::mem::replace(&mut self.returns, outer_returns);
        self.targets = outer_targets;
        Ok(node!(
            "Closure",
            list(parameters),
            "_",
            returns,
            optional(stale_flag),
            body,
            list(moved),
            list(borrowed)
        ))
    }
}
