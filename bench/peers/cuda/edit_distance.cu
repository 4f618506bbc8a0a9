constexpr uint LONGEST_QUERY = 32;

KERNEL port(const unsigned char* query, const unsigned char* letters, const uint* starts, uint* distances,
            uint query_length) {
    uint id = ID(x), start = starts[id], end = starts[id + 1];
    uint row[LONGEST_QUERY + 1];
    for (uint column = 0; column <= LONGEST_QUERY; column++) row[column] = column;
    for (uint at = start; at < end; at++) {
        unsigned char letter = letters[at];
        uint diagonal = row[0];
        row[0] += 1;
        for (uint column = 0; column < query_length; column++) {
            uint replaced = diagonal + (letter != query[column]);
            diagonal = row[column + 1];
            row[column + 1] = min(min(replaced, diagonal + 1), row[column] + 1);
        }
    }
    distances[id] = row[query_length];
}
