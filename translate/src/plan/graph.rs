//! The call graph, and spreading facts along it.

use crate::find::{Function, Program};

/// After the functions comes one more node, which stands for a call to an unknown address.
pub(crate) struct Graph {
    callees: Vec<Vec<usize>>,
    callers: Vec<Vec<usize>>,
}

impl Graph {
    pub fn new(program: &Program) -> Self {
        let unknown = program.functions.len();
        let callees_of = |function: &Function| {
            let known = function.code.references.iter().filter_map(|to| program.function_of(to.address));
            let mut callees: Vec<_> = known.chain(function.code.calls_unknown.then_some(unknown)).collect();
            callees.sort_unstable();
            callees.dedup();
            callees
        };
        let mut callees: Vec<_> = program.functions.iter().map(callees_of).collect();
        callees.push((0..unknown).filter(|&n| program.functions[n].escapes).collect());
        let mut callers = vec![Vec::new(); callees.len()];
        for (caller, list) in callees.iter().enumerate() {
            list.iter().for_each(|&callee| callers[callee].push(caller));
        }
        Self { callees, callers }
    }

    pub fn callees(&self, function: usize) -> &[usize] {
        &self.callees[function]
    }

    pub fn is_callee(&self, function: usize) -> bool {
        !self.callers[function].is_empty()
    }

    /// Joins each value into those of its neighbours until nothing changes. `values` has one for each function.
    fn spread<T: Clone + Default + PartialEq>(
        mut values: Vec<T>,
        neighbours: &[&[Vec<usize>]],
        join: impl Fn(&T, &T) -> T,
    ) -> Vec<T> {
        values.push(T::default());
        let mut pending: Vec<_> = (0..values.len()).collect();
        while let Some(from) = pending.pop() {
            for &to in neighbours.iter().flat_map(|edges| &edges[from]) {
                let joined = join(&values[to], &values[from]);
                if joined != values[to] {
                    values[to] = joined;
                    pending.push(to);
                }
            }
        }
        values.pop();
        values
    }

    /// Each function's value joined with those of all that it can call.
    pub fn over_callees<T: Clone + Default + PartialEq>(&self, values: Vec<T>, join: impl Fn(&T, &T) -> T) -> Vec<T> {
        Self::spread(values, &[&self.callers], join)
    }

    /// Each function's value joined with those of all that can call it.
    pub fn over_callers<T: Clone + Default + PartialEq>(&self, values: Vec<T>, join: impl Fn(&T, &T) -> T) -> Vec<T> {
        Self::spread(values, &[&self.callees], join)
    }

    /// Each function's value joined with those of its whole connected part.
    pub fn over_part<T: Clone + Default + PartialEq>(&self, values: Vec<T>, join: impl Fn(&T, &T) -> T) -> Vec<T> {
        Self::spread(values, &[&self.callees, &self.callers], join)
    }
}
