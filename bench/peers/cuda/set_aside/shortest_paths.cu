struct Edge { uint target, cost; };

KERNEL port(const uint* starts, const Edge* edges, const uint* frontier, const uint* distances, uint* next_frontier,
            uint* next_distances) {
    uint node = ID(x);
    if ((frontier[node / 32] & (1u << (node % 32))) == 0) return;
    uint distance = distances[node];
    for (uint place = starts[node], end = starts[node + 1]; place < end; place++) {
        uint target = edges[place].target, offer = distance + edges[place].cost;
        if (offer < distances[target]) {
            atomicMin(&next_distances[target], offer);
            atomicOr(&next_frontier[target / 32], 1u << (target % 32));
        }
    }
}
