//! Topological sorting, by depth-first search.

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    Unvisited,
    InProgress,
    Done,
}

/// A path whose last node depends on `repeated`, an earlier node of the same path.
pub(super) struct Cycle {
    pub(super) path: Vec<usize>,
    pub(super) repeated: usize,
}

/// Orders the nodes so that each follows those that it has edges to.
pub(super) fn dependencies_first(edges: &[Vec<usize>]) -> Result<Vec<usize>, Cycle> {
    let mut visits = vec![Visit::Unvisited; edges.len()];
    let mut order = Vec::new();
    for start in 0..edges.len() {
        if visits[start] != Visit::Unvisited {
            continue;
        }
        let mut path = vec![(start, edges[start].iter())];
        while let Some((node, rest)) = path.last_mut() {
            visits[*node] = Visit::InProgress;
            match rest.next().map(|next| (*next, visits[*next])) {
                Some((_, Visit::Done)) => {}
                Some((next, Visit::Unvisited)) => path.push((next, edges[next].iter())),
                Some((next, Visit::InProgress)) => {
                    let path = path.into_iter().map(|(node, _)| node).collect();
                    return Err(Cycle { path, repeated: next });
                }
                None => {
                    visits[*node] = Visit::Done;
                    order.push(*node);
                    path.pop();
                }
            }
        }
    }
    Ok(order)
}
