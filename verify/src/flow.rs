//! The two ways of covering every path: a dataflow over the whole graph, and a search onward from one instruction.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::{graph::Graph, kind::Kind, node::Node};

/// What may be true at a point of the program, on any path there.
pub trait State: Clone {
    /// Adds what `other` allows, and tells whether that was news.
    fn join(&mut self, other: &Self) -> bool;
}

/// Runs `step` over the graph until the state at every label is stable. As states only grow, what `step` finds on the
/// way is true at the end.
pub fn solve<S: State>(graph: &Graph, initial: &S, mut step: impl FnMut(&mut S, usize)) {
    let mut at_label: HashMap<u32, S> = graph.entries.iter().map(|&entry| (entry, initial.clone())).collect();
    let key = |label: u32| (graph.order[label as usize], label);
    let mut waiting: BTreeSet<_> = graph.entries.iter().copied().map(key).collect();
    while let Some((_, mut index)) = waiting.pop_first() {
        let mut state = at_label[&index].clone();
        loop {
            let node = &graph.nodes[index as usize];
            step(&mut state, index as usize);
            let onward = node.next.filter(|&next| !graph.nodes[next as usize].is_label);
            for &label in node.jumps.iter().chain(node.next.iter().filter(|_| onward.is_none())) {
                let mut is_news = true;
                at_label.entry(label).and_modify(|known| is_news = known.join(&state)).or_insert_with(|| state.clone());
                if is_news {
                    waiting.insert(key(label));
                }
            }
            let Some(next) = onward else { break };
            index = next;
        }
    }
}

/// Visits the instructions after `from`, on every path. `step` gets the state before each, and gives the state after it
/// or ends the path. A path also ends where it leaves the graph.
#[inline]
pub fn search<S>(graph: &Graph, from: &Node, initial: S, mut step: impl FnMut(S, &Node) -> Option<S>)
where
    S: Copy + Eq + std::hash::Hash,
{
    // Most searches end before they meet a branch or a label.
    let (mut node, mut state) = (from, initial);
    while node.jumps.is_empty() && !node.is(Kind::CALLS_OUT) {
        let Some(next) = graph.after(node) else { return };
        let Some(after) = step(state, next) else { return };
        (node, state) = (next, after);
    }

    let (mut waiting, mut seen) = (vec![(node, state)], HashSet::new());
    while let Some((node, state)) = waiting.pop() {
        // After a call that is not in the graph, only a jump that stands for its return could follow.
        if node.is(Kind::CALLS_OUT) {
            continue;
        }
        for &index in node.next.iter().chain(&node.jumps) {
            let next = &graph.nodes[index as usize];
            if !next.is_label || seen.insert((index, state)) {
                waiting.extend(step(state, next).map(|after| (next, after)));
            }
        }
    }
}
