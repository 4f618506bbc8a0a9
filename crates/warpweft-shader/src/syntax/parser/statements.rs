//! Statements.

use super::declarations::Site;
use super::types::Modifiers;
use super::{Parse, Parser};
use crate::syntax::ast::{
    Attribute, Block, Decl, Expr, ExprKind, Initializer, Path, Stmt, StmtKind, SwitchCase,
};

impl Parser {
    pub(super) fn block(&mut self) -> Parse<Block> {
        let open = self.span();
        self.expect("{")?;
        let statements =
            self.scoped(|parser| parser.bracketed(false, |parser| Ok(parser.statements(&["}"]))))?;
        self.close_brace(open)?;
        Ok(Block {
            statements,
            span: self.span_from(open),
        })
    }

    /// Statements up to one of `ends`.
    ///
    /// The parser knows all of HLSL, so there a failure is the source's fault wherever it is. Of C++ it
    /// knows less, so in Metal the failure is kept for the kernels that reach it.
    fn statements(&mut self, ends: &[&str]) -> Vec<Stmt> {
        // Many blocks hold one statement, and room for four would be most of a tree's memory.
        let mut statements = Vec::with_capacity(usize::from(!self.at("}")));
        while !ends.contains(&self.text()) && !self.at_end() {
            let start = self.position;
            match self.statement() {
                Ok(statement) => statements.push(statement),
                Err(error) => {
                    self.recover(start);
                    if self.is_hlsl() || self.at_end() {
                        self.report(*error);
                    } else if !matches!(
                        statements.last(),
                        Some(Stmt {
                            kind: StmtKind::Invalid(_),
                            ..
                        })
                    ) {
                        statements.push(Stmt {
                            span: error.span,
                            kind: StmtKind::Invalid(error),
                            attributes: Vec::new(),
                        });
                    }
                }
            }
        }
        statements
    }

    fn statement(&mut self) -> Parse<Stmt> {
        self.nested(|parser| {
            let mut attributes = parser.leading_attributes()?;
            let start = parser.span();
            let kind = parser.statement_kind(&mut attributes)?;
            Ok(Stmt {
                kind,
                attributes,
                span: parser.span_from(start),
            })
        })
    }

    fn body(&mut self) -> Parse<Box<Stmt>> {
        self.scoped(Self::statement).map(Box::new)
    }

    fn statement_kind(&mut self, attributes: &mut Vec<Attribute>) -> Parse<StmtKind> {
        let kind = match self.text() {
            "{" => return self.block().map(StmtKind::Block),
            "if" => return self.scoped(Self::if_statement),
            "for" => return self.scoped(Self::for_statement),
            "switch" => return self.scoped(Self::switch_statement),
            "while" => {
                self.bump();
                return Ok(StmtKind::While {
                    condition: self.condition()?,
                    body: self.body()?,
                });
            }
            "do" => {
                self.bump();
                let body = self.body()?;
                self.expect("while")?;
                StmtKind::DoWhile {
                    body,
                    condition: self.condition()?,
                }
            }
            "return" => {
                self.bump();
                StmtKind::Return(self.expression_before(";")?)
            }
            "break" => self.keyword_statement(StmtKind::Break),
            "continue" => self.keyword_statement(StmtKind::Continue),
            "discard" if self.is_hlsl() => self.keyword_statement(StmtKind::Discard),
            "goto" => return Err(self.unsupported("`goto`")),
            "case" | "default" => {
                return Err(self.error("a label must stand directly in the block of a `switch`"));
            }
            _ => return self.simple_statement(std::mem::take(attributes)),
        };
        self.expect(";").map(|()| kind)
    }

    fn keyword_statement(&mut self, kind: StmtKind) -> StmtKind {
        self.bump();
        kind
    }

    /// A declaration, an expression or nothing, with its `;`.
    fn simple_statement(&mut self, attributes: Vec<Attribute>) -> Parse<StmtKind> {
        if self.at_declaration() {
            let mut declarations = Vec::with_capacity(1);
            self.declaration(Site::Block, attributes, &mut declarations)?;
            return Ok(StmtKind::Declarations(declarations));
        }
        let kind = self
            .expression_before(";")?
            .map_or(StmtKind::Empty, StmtKind::Expr);
        self.expect(";").map(|()| kind)
    }

    fn at_declaration(&mut self) -> bool {
        match self.text() {
            "struct" | "class" | "enum" | "using" | "namespace" | "static_assert" | "_Static_assert" => {
                return true;
            }
            "union" if !self.is_hlsl() => return true,
            _ if !self.peek().is_identifier() && !self.at("::") => return false,
            name if self.is_value(name) && !self.peek_at(1).is_identifier() => {
                return false;
            }
            _ => {}
        }
        self.look_ahead(|parser| {
            let start = parser.position;
            if parser.modifiers(&mut Modifiers::default()).is_err() || parser.position > start {
                return true;
            }
            let Ok(base) = parser.specified_type(&mut Modifiers::default()) else {
                return false;
            };
            let Ok(ty) = parser.indirect(base) else {
                return false;
            };
            let is_type = parser.is_surely_type(&ty);
            // A lone name at the end of a line more likely lacks its `;` than names a type.
            (parser.is_name_at(0) && (is_type || !parser.peek().starts_line || parser.position > start + 1))
                || (is_type && (parser.at("[") || parser.at_parenthesized_declarator()))
        })
    }

    fn expression_before(&mut self, end: &str) -> Parse<Option<Expr>> {
        if self.at(end) {
            Ok(None)
        } else {
            self.expression().map(Some)
        }
    }

    fn condition(&mut self) -> Parse<Expr> {
        self.expect("(")?;
        let condition = self.expression()?;
        self.expect(")").map(|()| condition)
    }

    /// Tells `T &&x = ..` from `is_a<T> && is_b<T>`, without declaring a name as parsing a variable would.
    fn skip_to_initializer(&mut self) -> bool {
        let ty = self.specified_type(&mut Modifiers::default());
        ty.and_then(|base| self.indirect(base)).is_ok()
            && matches!(self.peek_at(1).text.as_str(), "=" | "{" | "[")
    }

    fn if_statement(&mut self) -> Parse<StmtKind> {
        let start = self.word().span;
        let is_constexpr = self.eat("constexpr");
        self.expect("(")?;
        let mut declared = Vec::new();
        let mut tested = None;
        if self.at_declaration()
            && self.look_ahead(Self::skip_to_initializer)
            && let Some(variable) = self.attempt(|parser| {
                let variable = parser.lone_variable().ok()?;
                matches!(variable.initializer, Some(Initializer::Value(_))).then_some(variable)
            })
        {
            if !self.eat(";") {
                let kind = ExprKind::Path(Path::from_ident(variable.name.clone()));
                tested = Some(Expr::new(kind, variable.name.span));
            }
            declared.push(Decl::Variable(variable));
        }
        let condition = tested.map_or_else(|| self.expression(), Ok)?;
        self.expect(")")?;
        let then = self.body()?;
        let otherwise = self.after("else", Self::body)?;
        let kind = StmtKind::If {
            is_constexpr,
            condition,
            then,
            otherwise,
        };
        if declared.is_empty() {
            return Ok(kind);
        }
        let span = self.span_from(start);
        let statements = [StmtKind::Declarations(declared), kind].map(|kind| Stmt {
            kind,
            attributes: Vec::new(),
            span,
        });
        Ok(StmtKind::Block(Block {
            statements: statements.into(),
            span,
        }))
    }

    fn for_statement(&mut self) -> Parse<StmtKind> {
        self.bump();
        self.expect("(")?;
        if !self.is_hlsl()
            && self.at_declaration()
            && let Some(variable) =
                self.attempt(|parser| parser.lone_variable().ok().filter(|_| parser.eat(":")))
        {
            let range = self.expression()?;
            self.expect(")")?;
            return Ok(StmtKind::RangeFor {
                variable,
                range,
                body: self.body()?,
            });
        }
        let span = self.span();
        let init = match self.simple_statement(Vec::new())? {
            StmtKind::Empty => None,
            kind => Some(Box::new(Stmt {
                kind,
                attributes: Vec::new(),
                span,
            })),
        };
        let condition = self.expression_before(";")?;
        self.expect(";")?;
        let step = self.expression_before(")")?;
        self.expect(")")?;
        Ok(StmtKind::For {
            init,
            condition,
            step,
            body: self.body()?,
        })
    }

    fn switch_statement(&mut self) -> Parse<StmtKind> {
        self.bump();
        let selector = self.condition()?;
        let open = self.span();
        self.expect("{")?;
        let mut cases = Vec::new();
        while !self.at("}") && !self.at_end() {
            let span = self.span();
            let mut labels = Vec::new();
            while matches!(self.text(), "case" | "default") {
                let is_default = self.word().name == "default";
                labels.push(if is_default {
                    None
                } else {
                    Some(self.conditional()?)
                });
                self.expect(":")?;
            }
            cases.push(SwitchCase {
                labels,
                statements: self.statements(&["case", "default", "}"]),
                span,
            });
        }
        self.close_brace(open)?;
        Ok(StmtKind::Switch { selector, cases })
    }
}
