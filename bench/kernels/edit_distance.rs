use warpweft::kernel;

const LONGEST_QUERY: usize = 32;

/// The Levenshtein distance from a query to each word of a dictionary, with one row of the table.
#[kernel]
pub fn compare(id: usize, query: &[u8], letters: &[u8], starts: &[u32], distances: &mut [u32]) {
    let word = &letters[starts[id] as usize..starts[id + 1] as usize];
    let mut row: [u32; LONGEST_QUERY + 1] = std::array::from_fn(|column| column as u32);
    for &letter in word {
        let mut diagonal = row[0];
        row[0] += 1;
        for (column, &wanted) in query.iter().enumerate() {
            let replaced = diagonal + u32::from(letter != wanted);
            diagonal = row[column + 1];
            row[column + 1] = replaced.min(diagonal + 1).min(row[column] + 1);
        }
    }
    distances[id] = row[query.len()];
}
