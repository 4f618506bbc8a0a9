//! Exchanges within a warp, among the lanes in `%active`, in the order that the IR fixes.

use warpweft_ir::{BinaryOp, Scalar, SubgroupOp, Value, eval};

use super::Writer;
use super::operand::{Operand, typed, untyped};

/// A reduction or scan.
#[derive(Clone, Copy)]
struct Combination {
    op: SubgroupOp,
    operator: BinaryOp,
    ty: Scalar,
    result: Operand,
    value: Operand,
    lane: Operand,
}

impl Writer<'_> {
    pub(super) fn subgroup(&mut self, op: SubgroupOp, operands: &[Value], result: Value) {
        let ty = self.kernel.type_of(result);
        let (result, operands) = (self.operand(result), self.operands(operands));
        let value = operands[0];
        match op {
            SubgroupOp::Ballot => {
                let lanes = self.temporary(Scalar::U32);
                emit!(self, "vote.sync.ballot.b32 {lanes}, {value}, %active");
                emit!(self, "cvt.u64.u32 {result}, {lanes}");
            }
            SubgroupOp::Shuffle => {
                let fetched = self.shuffle("idx", ty, value, operands[1]);
                let (bit, is_active) = (self.temporary(Scalar::U32), self.temporary(Scalar::Bool));
                // A shift by 32 or more gives zero, which covers a lane out of range.
                emit!(self, "shr.u32 {bit}, %active, {}", operands[1]);
                emit!(self, "and.b32 {bit}, {bit}, 1");
                emit!(self, "setp.ne.u32 {is_active}, {bit}, 0");
                self.select(ty, result, is_active, fetched, Operand::integer(ty, 0));
            }
            SubgroupOp::Reduce(operator)
            | SubgroupOp::InclusiveScan(operator)
            | SubgroupOp::ExclusiveScan(operator) => {
                let lane = self.temporary(Scalar::U32);
                emit!(self, "and.b32 {lane}, %thread, 31");
                self.combine(Combination {
                    op,
                    operator,
                    ty,
                    result,
                    value,
                    lane,
                });
            }
        }
    }

    fn shuffle(&mut self, mode: &str, ty: Scalar, value: Operand, lane: Operand) -> Operand {
        let (d, clamp) = (self.temporary(ty), if mode == "up" { 0 } else { 31 });
        emit!(self, "mov.{} {d}, {value}", untyped(ty));
        // The assembler would drop this shuffle late, and then get the sign wrong in a `min(x - 1, y)` that follows.
        if value.constant().is_some() {
            return d;
        }
        if ty.size() == 4 {
            emit!(self, "shfl.sync.{mode}.b32 {d}, {d}, {lane}, {clamp}, %active");
            return d;
        }
        let [low, high] = [(); 2].map(|()| self.temporary(Scalar::U32));
        emit!(self, "mov.b64 {{{low}, {high}}}, {d}");
        for half in [low, high] {
            emit!(
                self,
                "shfl.sync.{mode}.b32 {half}, {half}, {lane}, {clamp}, %active"
            );
        }
        emit!(self, "mov.b64 {d}, {{{low}, {high}}}");
        d
    }

    fn combine(&mut self, combination: Combination) {
        if let Some(name) = self.single_instruction(combination) {
            return emit!(
                self,
                "redux.sync.{name} {}, {}, %active",
                combination.result,
                combination.value
            );
        }
        let (partial, end, is_partial) = (self.new_target(), self.new_target(), self.temporary(Scalar::Bool));
        emit!(self, "setp.ne.u32 {is_partial}, %active, -1");
        emit!(self, "@{is_partial} bra {partial}");
        self.combine_all(combination);
        emit!(self, "bra {end}");
        self.mark(partial);
        self.fold_active(combination);
        self.mark(end);
    }

    fn single_instruction(&self, Combination { op, operator, ty, .. }: Combination) -> Option<String> {
        let applies = matches!((op, ty), (SubgroupOp::Reduce(_), Scalar::I32 | Scalar::U32));
        let (name, suffix) = match operator {
            _ if !applies || self.options.architecture < 80 => return None,
            BinaryOp::Add => ("add", typed(ty)),
            BinaryOp::Min => ("min", typed(ty)),
            BinaryOp::Max => ("max", typed(ty)),
            BinaryOp::And => ("and", "b32"),
            BinaryOp::Or => ("or", "b32"),
            BinaryOp::Xor => ("xor", "b32"),
            _ => return None,
        };
        Some(format!("{name}.{suffix}"))
    }

    fn combine_all(&mut self, combination: Combination) {
        let Combination {
            op,
            operator,
            ty,
            result,
            value,
            lane,
        } = combination;
        let distances = [1, 2, 4, 8, 16].map(|distance| Operand::integer(Scalar::U32, distance));
        emit!(self, "mov.{} {result}, {value}", untyped(ty));
        if matches!(op, SubgroupOp::Reduce(_)) {
            for distance in distances.into_iter().rev() {
                let other = self.shuffle("bfly", ty, result, distance);
                self.binary(operator, ty, result, result, other);
            }
            return;
        }
        let has_neighbour = self.temporary(Scalar::Bool);
        for distance in distances {
            let below = self.shuffle("up", ty, result, distance);
            self.binary(operator, ty, below, below, result);
            emit!(self, "setp.ge.u32 {has_neighbour}, {lane}, {distance}");
            self.select(ty, result, has_neighbour, below, result);
        }
        if matches!(op, SubgroupOp::ExclusiveScan(_)) {
            let below = self.shuffle("up", ty, result, distances[0]);
            emit!(self, "setp.ne.u32 {has_neighbour}, {lane}, 0");
            self.select(
                ty,
                result,
                has_neighbour,
                below,
                Operand::Immediate(eval::identity(operator, ty)),
            );
        }
    }

    /// Every lane walks the active lanes from the lowest up, and takes in those that count for it.
    fn fold_active(&mut self, combination: Combination) {
        let Combination {
            op,
            operator,
            ty,
            result,
            value,
            lane,
        } = combination;
        let [left, source, lower] = [(); 3].map(|()| self.temporary(Scalar::U32));
        let (test, combined, again) = (
            self.temporary(Scalar::Bool),
            self.temporary(ty),
            self.new_target(),
        );
        emit!(
            self,
            "mov.{} {result}, {}",
            untyped(ty),
            Operand::Immediate(eval::identity(operator, ty))
        );
        emit!(self, "mov.u32 {left}, %active");
        self.mark(again);
        emit!(self, "brev.b32 {source}, {left}");
        emit!(self, "clz.b32 {source}, {source}");
        let fetched = self.shuffle("idx", ty, value, source);
        // The first value is taken as it is: adding it to zero would lose the sign of -0.
        self.binary(operator, ty, combined, result, fetched);
        emit!(self, "setp.eq.u32 {test}, {left}, %active");
        self.select(ty, combined, test, fetched, combined);
        match op {
            SubgroupOp::InclusiveScan(_) => emit!(self, "setp.le.u32 {test}, {source}, {lane}"),
            SubgroupOp::ExclusiveScan(_) => emit!(self, "setp.lt.u32 {test}, {source}, {lane}"),
            _ => emit!(self, "mov.pred {test}, %true"),
        }
        self.select(ty, result, test, combined, result);
        emit!(self, "sub.u32 {lower}, {left}, 1");
        emit!(self, "and.b32 {left}, {left}, {lower}");
        emit!(self, "setp.ne.u32 {test}, {left}, 0");
        emit!(self, "@{test} bra {again}");
    }
}
