use warpweft::{GpuStruct, atomic, kernel};

#[derive(Clone, Copy, GpuStruct)]
#[repr(C)]
pub struct Edge {
    target: u32,
    cost: u32,
}

/// One round of Bellman-Ford: each node of the frontier offers its neighbours a path.
/// A frontier has a bit for each node.
#[kernel]
pub fn relax(
    node: usize,
    starts: &[u32],
    edges: &[Edge],
    frontier: &[u32],
    distances: &[u32],
    next_frontier: &mut [u32],
    next_distances: &mut [u32],
) {
    if frontier[node / 32] & (1 << (node % 32)) == 0 {
        return;
    }
    let distance = distances[node];
    for edge in &edges[starts[node] as usize..starts[node + 1] as usize] {
        let (target, offer) = (edge.target as usize, distance + edge.cost);
        if offer < distances[target] {
            atomic::min(&mut next_distances[target], offer);
            atomic::or(&mut next_frontier[target / 32], 1 << (target % 32));
        }
    }
}
