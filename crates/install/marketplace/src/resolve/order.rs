//! Ordering a graph so that each node follows those that it needs.

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    Waiting,
    Open,
    Done,
}

/// The order or, as the error, a path whose last node needs an earlier one, and that node.
pub(super) fn dependencies_first(needs: &[Vec<usize>]) -> Result<Vec<usize>, (Vec<usize>, usize)> {
    let (mut visits, mut order) = (vec![Visit::Waiting; needs.len()], Vec::new());
    for start in 0..needs.len() {
        let mut path =
            Vec::from_iter((visits[start] == Visit::Waiting).then(|| (start, needs[start].iter())));
        while let Some((node, rest)) = path.last_mut() {
            visits[*node] = Visit::Open;
            match rest.next().map(|next| (*next, visits[*next])) {
                Some((_, Visit::Done)) => {}
                Some((next, Visit::Waiting)) => path.push((next, needs[next].iter())),
                Some((next, Visit::Open)) => {
                    return Err((path.into_iter().map(|(node, _)| node).collect(), next));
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
